"""Guided search: keeps and mutates the inputs that make either side do something new."""
