"""What stands around a side so that a law can be checked."""
