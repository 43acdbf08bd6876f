"""The log, hot, archive and series stores: one protocol each, in an embedded form and on a server."""
