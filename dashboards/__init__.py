"""The web app: a shell, and one folder per page."""
