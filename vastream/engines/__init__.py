"""What runs a pipeline: datasets, and the loops that feed it windows."""
