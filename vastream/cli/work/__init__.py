"""What the commands do. It is imported only when one runs, so that --help and Tab stay instant."""
