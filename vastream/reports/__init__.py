"""Reports: one HTML file each, with its charts inside, and no script."""
