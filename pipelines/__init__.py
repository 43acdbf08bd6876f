"""One file per application: its source, stages and settings."""
