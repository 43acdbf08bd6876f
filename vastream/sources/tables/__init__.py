"""Files whose columns may be anything, read with the types that all of their cells bear out."""
