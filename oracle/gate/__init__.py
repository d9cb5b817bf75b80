"""`oracle gate`: a check that a test suite really ran, from the JUnit XML that any runner writes."""
