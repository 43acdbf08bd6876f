"""Sorts rows by the hash of a key, and merges the equal ones.

A batch passes through here a dozen times, so it works on arrays, which spares it Polars' cost per query.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from vastream.sql.continuous import loops
from vastream.sql.continuous.changes import DIFF, amounts, identity
from vastream.sql.continuous.gathering import Column, Columns
from vastream.tables.encoding import Array

HASH = "^hash"
_MARKING_SEED = 2


class Key(NamedTuple):
    equal: tuple[str, ...] = ()
    # A column of finite floats.
    ordered: str | None = None


def hashes(rows: pl.DataFrame, columns: Sequence[str], seed: int = 0) -> Array:
    found = np.full(len(rows), seed << 48, np.uint64)
    for values in map(rows.get_column, columns):
        if values.dtype == pl.Int64 or values.dtype == pl.Datetime:
            numbers = (values.to_physical().fill_null(-1 << 63) if values.has_nulls() else values).to_numpy()
        else:
            numbers = values.hash().to_numpy()
        loops.mix_in(found, loops.read_only(numbers.view(np.uint64)))
    return found


def sorted_by(rows: pl.DataFrame, key: Key) -> pl.DataFrame:
    """With their hashes."""
    rows, order, _ = _order(rows, key, [])
    return rows[order]


def in_order(rows: pl.DataFrame, key: Key) -> pl.DataFrame:
    """Also netted. In this order rows can be stored, and are looked up quickest."""
    names = [each for each in identity(rows) if each != HASH]
    rows, order, repeats = _order(rows, key, names)
    if not repeats.any():
        return rows[order]
    at = np.flatnonzero(repeats)
    columns, later, earlier = Columns.of(rows), order[at], order[at - 1]
    for name in names:
        repeats[at] &= _are_equal(columns[name][later], columns[name][earlier])
    starts = np.flatnonzero(~repeats)
    sums = {name: _sums(columns[name], order, starts) for name in amounts(rows)}
    left = np.flatnonzero(np.any([np.asarray(each != 0) for each in sums.values()], 0))
    firsts = order[starts[left]]
    return pl.DataFrame(
        [pl.Series(name, sums[name][left] if name in sums else it[firsts]) for name, it in columns.items()]
    )


def is_netted(rows: pl.DataFrame) -> bool:
    """When in doubt, no."""
    return bool(rows[DIFF].to_numpy().all() and np.diff(np.sort(hashes(rows, identity(rows)))).all())


def _order(rows: pl.DataFrame, key: Key, marked: Sequence[str]) -> tuple[pl.DataFrame, Array, Array]:
    """Also gives the rows their hashes, and tells where one is likely the same as the one before."""
    is_merging = HASH in rows.columns
    rows = rows if is_merging else rows.hstack([pl.Series(HASH, hashes(rows, key.equal))])
    places = rows[HASH].to_numpy()
    # The stable sort is the quicker for what is a few sorted runs.
    order = np.argsort(places, kind="stable" if is_merging else None).astype(np.uint32)
    if not (np.diff(places[order]) == 0).any():
        return rows, order, np.zeros(0, bool)
    values = rows[key.ordered].to_numpy() if key.ordered else np.zeros(0)
    arrays = map(loops.read_only, (places, values, hashes(rows, marked, _MARKING_SEED)))
    return rows, order, loops.break_ties(order, *arrays)


def _are_equal(ours: Column, theirs: Column) -> Array:
    """Null equals null, and NaN equals NaN."""
    if isinstance(ours, pl.Series):
        return ours.eq_missing(theirs).to_numpy()
    return np.asarray((ours == theirs) | ((ours != ours) & (theirs != theirs)))


def _sums(values: Column, order: Array, starts: Array) -> Column:
    if not isinstance(values, pl.Series):
        return np.add.reduceat(values[order], starts)
    totals = values.gather(order).cum_sum().gather(np.r_[starts[1:], len(order)] - 1)
    return totals - totals.shift(fill_value=0)
