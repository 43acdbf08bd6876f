"""Asking in SQL: from Python and the command line, and on the SQL page."""
