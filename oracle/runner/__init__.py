"""Runs sides in worker processes: batches, time and memory limits, crashes."""
