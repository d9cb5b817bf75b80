"""The side `golden:DIR`, and the format of its files."""
