"""Takes rows from several frames at once. For a few thousand, NumPy is done before Polars has begun."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from vastream.tables.encoding import Array

Column = Array | pl.Series
_PLAIN = (pl.Int64, pl.UInt64, pl.Float64)


class Columns(dict[str, Column]):
    """A frame's, with the plain numbers as arrays over the same memory."""

    @classmethod
    def of(cls, rows: pl.DataFrame) -> "Columns":
        return cls({it.name: it.to_numpy() if _is_plain(it) else it for it in rows.get_columns()})


def gathered(parts: Sequence[tuple[Columns, Array]]) -> pl.DataFrame:
    """The rows of each at its positions."""
    return pl.DataFrame([_column(name, [it[name][at] for it, at in parts]) for name in parts[0][0]])


def _column(name: str, parts: list[Column]) -> pl.Series:
    if all(isinstance(each, np.ndarray) for each in parts):
        return pl.Series(name, np.concatenate(parts) if len(parts) > 1 else parts[0])
    return pl.concat((pl.Series(name, each) for each in parts), rechunk=True)


def _is_plain(values: pl.Series) -> bool:
    return type(values.dtype) in _PLAIN and not values.has_nulls()
