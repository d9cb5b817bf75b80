"""What is kept between runs: the last run, known findings and caches."""
