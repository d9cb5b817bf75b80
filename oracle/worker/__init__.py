"""What runs inside a worker. It must start where oracle is not installed: the standard library of Python 3.9 only."""
