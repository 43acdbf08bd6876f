"""A full disk and a read-only folder, for any user. It is the system that refuses the writes."""

import ctypes
import resource
from contextlib import contextmanager

_DAC_OVERRIDE, _CAPABILITIES_3 = 1 << 1, 0x20080522


@contextmanager
def room(size, pid=0):
    """No file can be written beyond so many bytes."""
    before = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, before)


@contextmanager
def read_only(folder):
    """Root would write all the same, so meanwhile this thread gives that right up."""
    modes = {each: each.stat().st_mode for each in (folder, *folder.rglob("*"))}
    libc, header, rights = ctypes.CDLL(None), (ctypes.c_uint32 * 2)(_CAPABILITIES_3), (ctypes.c_uint32 * 6)()
    assert libc.capget(header, rights) == 0
    effective = rights[0]
    for path, mode in modes.items():
        path.chmod(mode & ~0o222)
    rights[0] &= ~_DAC_OVERRIDE
    assert libc.capset(header, rights) == 0
    try:
        yield
    finally:
        rights[0] = effective
        libc.capset(header, rights)
        for path, mode in modes.items():
            if path.exists():
                path.chmod(mode)


def contents(folder):
    return {each: each.read_bytes() for each in folder.rglob("*") if each.is_file()}
