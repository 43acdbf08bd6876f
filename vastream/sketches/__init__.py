"""What Explore shows of a table. Each view is a sketch, so it runs on any engine."""
