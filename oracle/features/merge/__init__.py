"""Joins the reports of a sharded run into the report of the whole run."""
