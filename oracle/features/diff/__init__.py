"""`oracle diff`: what a change does to a whole package, found by replaying and varying the calls of its tests."""
