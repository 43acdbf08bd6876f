"""One file per benchmark. `make bench NAME=events` runs one, and its last line is JSON."""

from vastream.core.allocators import reuse_freed_memory

# As the command does, and for the peers too.
reuse_freed_memory()
