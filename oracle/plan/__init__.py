"""From what a user typed, in flags, a config file or Python, to the comparisons to run."""
