"""From many disagreements to a few findings: rerun, shrink, group, and set aside what is known."""
