"""What follows classify: samples, redshift distributions, n(z) and scores."""
