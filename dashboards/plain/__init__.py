"""The page of any pipeline that has none of its own."""
