"""`oracle gate`: a check that a test suite really ran, from the JUnit XML that any runner writes."""

# The JUnit properties by which our pytest plugin tells the gate what pytest's own XML leaves out.
STOPPED = "oracle: the run was stopped"
SUBTESTS_PASSED = "oracle: subtests passed"
