"""Makes the files that a side writes part of its answer. Standard library of Python 3.9 only."""
