"""Shows that new tests fail on the source from before the fix."""
