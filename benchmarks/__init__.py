"""One file per benchmark. `make bench NAME=events` runs one, and its last line is JSON."""
