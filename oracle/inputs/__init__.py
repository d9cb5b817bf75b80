"""Where cases come from. Workers import modules below this one, so it imports nothing."""
