"""Explore: views of a table, and the pictures that are drawn of them."""
