"""Plants small bugs in a subject, to measure what a green comparison is worth."""
