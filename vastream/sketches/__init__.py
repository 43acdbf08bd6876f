"""Mergeable summaries that any pipeline can use."""
