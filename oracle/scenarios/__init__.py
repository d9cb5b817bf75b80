"""The public names that go with scenarios."""
