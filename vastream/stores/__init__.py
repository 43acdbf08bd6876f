"""The log, hot and archive stores: one protocol each, and their embedded forms."""
