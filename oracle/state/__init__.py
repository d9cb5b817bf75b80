"""What is kept between runs: the last run and the known findings."""
