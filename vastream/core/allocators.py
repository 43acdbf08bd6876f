"""Asks the allocators to reuse freed memory. Each window frees and needs the same few hundred megabytes."""

import ctypes
import os
import platform

# mallopt(3): M_TRIM_THRESHOLD, M_MMAP_THRESHOLD and M_ARENA_MAX.
_GLIBC = {-1: 512 << 20, -3: 32 << 20, -8: 1}


def reuse_freed_memory() -> None:
    """Call before Polars and Arrow are imported. It affects the whole process, so only programs should.

    Handing pages back to the system and faulting them in again is otherwise a fifth of a large run.
    """
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:5000")
    if platform.libc_ver()[0] == "glibc":
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
        for option, value in _GLIBC.items():
            ctypes.CDLL(None).mallopt(option, value)
