"""Tables of the column store that are copies of something else, such as a stream, and grow with it."""
