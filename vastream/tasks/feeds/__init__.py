"""Keeps live feeds flowing into their streams."""
