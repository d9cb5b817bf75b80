"""Plants bugs in a side's code."""
