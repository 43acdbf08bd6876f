"""PySpark's daemon, from which an executor's Python processes are forked, with the slow imports done once."""

import gc
from importlib import import_module

from vastream.core.allocators import reuse_freed_memory

# Not Polars or Arrow, whose threads would not survive the fork.
_PRELOADED = ("numpy", "scipy.sparse", "pydantic.main", "cassandra.cluster", "pyspark.worker")

if __name__ == "__main__":
    reuse_freed_memory()
    for name in _PRELOADED:
        import_module(name)
    daemon = import_module("pyspark.daemon")
    # PySpark collects garbage after every task, and would walk through all of this each time.
    gc.freeze()
    daemon.manager()
