"""The SQL page: an editor, and an answer whose error bars tighten."""
