"""A query's state as JSON, with each run of rows in a file that is written once."""

from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
import polars as pl

from vastream.sql.continuous.cubes import Axis, Cube
from vastream.sql.continuous.flow import State
from vastream.sql.continuous.grouping import Totals
from vastream.sql.continuous.index import Index, Run, checksum
from vastream.sql.continuous.joining import Joined
from vastream.sql.continuous.projecting import Aside
from vastream.sql.continuous.sorting import Key, hashes
from vastream.sql.continuous.tiles import Side, Tiles
from vastream.sql.continuous.windowing import Inside
from vastream.tables.segment import write_durably

_CLASSES = {
    it.__name__: it for it in (State, Aside, Inside, Totals, Joined, Index, Key, Cube, Axis, Tiles, Side)
}


class Saver:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # Those that the values so far need.
        self.files = set[Path]()

    def saved(self, value: Any) -> Any:
        if isinstance(value, Run):
            return {"run": self._file(value).name}
        if isinstance(value, np.ndarray):
            return {
                "array": value.view(float).tolist() if value.dtype == complex else value.tolist(),
                "of": value.dtype.kind,
            }
        if type(value).__name__ in _CLASSES:
            names = (
                [it.name for it in fields(value) if it.metadata.get("stored", True)]
                if is_dataclass(value)
                else value._fields
            )
            return {
                "class": type(value).__name__,
                "fields": {it: self.saved(getattr(value, it)) for it in names},
            }
        return list(map(self.saved, value)) if isinstance(value, tuple) else value

    def _file(self, run: Run) -> Path:
        if not run.file:
            self._folder.mkdir(exist_ok=True)
            data = run.rows.write_ipc(None).getvalue()
            write_durably(file := self._folder / f"{uuid4().hex}{checksum(data)}.arrow", data)
            run.lies_in(file)
        assert run.file
        self.files.add(run.file)
        return run.file


def restored(saved: Any, folder: Path) -> Any:
    match saved:
        case {"run": str(name)}:
            return Run.read(folder / Path(name).name)
        case {"array": values, "of": kind}:
            return np.array(values, float).view(complex) if kind == "c" else np.array(values, np.int64)
        case {"class": name, "fields": given}:
            return _CLASSES[name](**{field: restored(each, folder) for field, each in given.items()})
        case list():
            return tuple(restored(each, folder) for each in saved)
    return saved


@cache
def hashing() -> str:
    """Stored rows are sorted and dealt out by their hashes, which another Polars may compute differently."""
    rows = pl.DataFrame({"whole": [7, None], "number": [0.5, None], "text": ["river", None]})
    return f"{pl.__version__} {[hashes(rows, each).tolist() for each in (['whole'], ['text'], rows.columns)]}"
