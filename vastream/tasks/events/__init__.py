"""What the Events page asks of a stream: lists, filters, explanations and comparisons."""
