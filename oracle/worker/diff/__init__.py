"""The parts of `oracle diff` that run beside the package: recording calls, and replaying them."""
