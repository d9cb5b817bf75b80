"""What a run does only when it is asked to. Each feature has one folder, and none imports another."""
