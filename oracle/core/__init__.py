"""Values, outcomes, rules and verdicts. Nothing here does I/O."""
