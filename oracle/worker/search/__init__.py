"""The probes that tell a search what a side's code did."""
