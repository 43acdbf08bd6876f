"""The `vastream` command."""
