"""Compares tables of any library row by row and column by column. Only `view` loads without numpy."""
