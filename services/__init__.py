"""What runs for ever: ingest, the stream worker and the web server."""
