"""Test tiers and time budgets."""
