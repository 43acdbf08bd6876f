"""Chooses a chart's bins from what is in the view: the first of its two passes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from vastream.sketches.bins import Categories, Ranges
from vastream.sketches.edges import finer, round_edges
from vastream.sketches.frequent import Candidates, Frequencies, commonest
from vastream.sketches.summary import SomeTexts
from vastream.sketches.tally import Counted, Extent, Tally
from vastream.sketches.values import plain
from vastream.tables.column import ordered
from vastream.tables.duck import Field
from vastream.tables.merged import TooMany, merged
from vastream.tables.table import Table
from vastream.tasks.explore.view import View

NAMES = ("text", "boolean")
# Past this many values in a column's dictionaries, only candidates for the commonest are counted.
MAX_COUNTED, CANDIDATES = 4_000_000, 100
# Room for the candidates of 900 million rows, even if no two parts share one.
MAX_BINS = 60_000
_SAMPLED_TEXTS = 500


@dataclass(frozen=True)
class Axis:
    column: str
    type: str
    bins: Ranges | Categories


def any_axis(view: View, name: str, most: int) -> Axis:
    return (commonest_axis if view.columns[name].type in NAMES else range_axis)(view, name, most)


def steady_axis(axis: Axis) -> Axis:
    """Values in their own order, so that colours and lanes do not change places at each click."""
    if isinstance(axis.bins, Ranges):
        return axis
    return replace(axis, bins=replace(axis.bins, values=tuple(sorted(axis.bins.values, key=ordered))))


def range_axis(view: View, name: str, most: int, finer_by: int = 1) -> Axis:
    """Text is cut so that each bin has about as many different values."""
    field, kind = view.columns[name]
    edges: tuple[Any, ...]
    if kind == "text":
        texts = sorted(set(view.result(SomeTexts(field, _SAMPLED_TEXTS)).values()))
        return Axis(name, kind, Ranges(field, ("", *texts[:: -(-len(texts) // most) or 1][1:], None)))
    edges = round_edges(*(view.result(Extent(field)) or (0, 0)), kind, most)
    return Axis(name, kind, Ranges(field, finer(edges, finer_by, kind != "number")))


def commonest_axis(view: View, name: str, most: int) -> Axis:
    field, kind = view.columns[name]
    if counting := frequencies(view, field):
        return commonest_of(view, name, view.result(counting), most)[0]
    found = Categories(
        field, tuple(sorted(view.result(Candidates(field, CANDIDATES)), key=ordered))[:MAX_BINS]
    )
    ids = commonest(view.result(Tally((found,))).counts[:-1], most)
    return Axis(name, kind, Categories(field, tuple(found.values[each - 1] for each in ids.tolist())))


def frequencies(view: View, field: Field) -> Frequencies | None:
    """None if the values are too many, or there are none."""
    size = view.of_table((field, "counted"), lambda: _counted_values(view.table, field))
    return Frequencies(field, size) if size else None


def _counted_values(table: Table, field: Field) -> int:
    if not 0 < sum(each.column(field).dictionary.size for each in table.segments) <= MAX_COUNTED:
        return 0
    try:
        return merged(table, field).size
    except TooMany:
        return 0


def commonest_of(view: View, name: str, by_id: Counted, most: int) -> tuple[Axis, Counted]:
    """From the result of `frequencies`, with no further pass."""
    (field, kind), ids = view.columns[name], commonest(by_id.counts, most)
    counts = by_id.counts[np.r_[0, ids, 0]]
    counts[-1] = by_id.counts.sum() - counts[:-1].sum()
    values = tuple(plain(merged(view.table, field).take(ids)))
    return Axis(name, kind, Categories(field, values)), Counted(counts, by_id.work)
