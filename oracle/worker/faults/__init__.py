"""The faults that a worker stages around a side."""
