"""Inspect, explain and refine as workflows: their tasks, and the two ways to run them."""
