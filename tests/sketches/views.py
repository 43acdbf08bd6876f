"""Random views of random tables, their rows by plain Python, and one of every sketch."""

import numpy as np
import pyarrow as pa
from hypothesis import strategies as st

from tests.tables.stored import COLUMNS, append, create, duckdbs, random_rows
from vastream.sketches.bins import Categories, Ranges
from vastream.sketches.edges import DAY
from vastream.sketches.frequent import Candidates, Frequencies
from vastream.sketches.order import Order
from vastream.sketches.sheet import Marks, NextRows
from vastream.sketches.summary import SomeTexts, Summary
from vastream.sketches.tally import Counted, Extent, Tally
from vastream.sketches.timeline import Timeline
from vastream.sketches.values import plain
from vastream.sql.views import Between, During, Lineage, Match, Pick, Where, With
from vastream.tables.duck import Field
from vastream.tables.merged import merged
from vastream.tasks.explore.view import View

FIELDS = {name: Field.of(name) for name in COLUMNS}
# Each with its meaning in SQL.
_FILTERS = [
    (Pick(column="country", values=("US", None)), "country = 'US' OR country IS NULL"),
    (Pick(column="ok", values=("true",)), "ok"),
    (Pick(column="x", values=("nan", "0.25")), "isnan(x) OR x = 0.25"),
    (Between(column="n", low="0", high="7"), "n >= 0 AND n < 7"),
    (Between(column="time", low="2024-03-02T00:00:00Z"), "time >= '2024-03-02'"),
    (Between(column="name", low="t1", high="t3"), "name >= 't1' AND name < 't3'"),
    (Match(column="name", text="T2"), "name LIKE 't2%'"),
    (Match(text="^é|7$", pattern=True, column="country"), "country = 'É'"),
    (Where(test="n + x > 1 OR NOT ok"), "n + x > 1 OR NOT ok"),
    (During(start="n", end="n", low="1", high="3"), "n >= 1 AND n < 3"),
]


@st.composite
def steps(draw, depth=1):
    found, sql = [], "true"
    for _ in range(draw(st.integers(0, 2))):
        if depth and (do := draw(st.sampled_from(["", "union", "intersect", "except"]))):
            inner, own = draw(steps(depth - 1))
            step = With(do=do, steps=inner)
        else:
            do, (step, own) = "", draw(st.sampled_from(_FILTERS))
        joint = {"union": "OR", "except": "AND NOT"}.get(do, "AND")
        found, sql = [*found, step], f"({sql}) {joint} coalesce({own}, false)"
    return tuple(found), sql


def random_view(folder, seed, path):
    """Of a table with up to three segments, and the rows that DuckDB selects."""
    pieces = [random_rows(seed + each, size) for each, size in enumerate([300, 40, 1][: 1 + seed % 3])]
    table = create(folder / "t", pieces[0], ["country"] * (seed % 2), 16 if seed % 5 else 1_000)
    for piece in pieces[1:]:
        table = append(table, piece)
    rows = duckdbs(f"FROM t WHERE {path[1]}", pa.concat_tables(pieces))
    columns = {name: plain(rows[name].combine_chunks()) for name in COLUMNS}
    return View.of(table, Lineage(table="t", steps=path[0])), columns


def every_sketch(table):
    countries, sizes = Categories(FIELDS["country"], ("US", "É")), Ranges(FIELDS["x"], (-2.0, 0.0, 0.25, 3.0))
    times = Ranges(FIELDS["time"], tuple(DAY * each for each in range(19_783, 19_787)))
    order = Order((FIELDS["ok"], FIELDS["x"], FIELDS["country"]), (True, False, True))
    return [
        *(Tally(axes) for axes in [(), (sizes,), (times, countries), (sizes, times, countries)]),
        Tally((Ranges(FIELDS["name"], ("", "t2", "t5", None)),)),
        *(Extent(FIELDS[each]) for each in ("x", "time")),
        *(Summary(FIELDS[each]) for each in ("x", "name", "day")),
        Frequencies(FIELDS["name"], merged(table, FIELDS["name"]).size),
        Candidates(FIELDS["country"], 10),
        SomeTexts(FIELDS["name"], 20),
        NextRows(order, 5),
        NextRows(order._replace(backward=True), 5, (1, 0.1, None)),
        Marks(order),
        Timeline(FIELDS["n"], FIELDS["n"], countries, countries, 0, 10),
    ]


def comparable(summary):
    """Without the account of the work, and the last digits of sums."""
    if isinstance(summary, Counted):
        return summary.counts.tolist()
    if isinstance(summary, np.ndarray):
        return summary.tolist()
    if isinstance(summary, tuple | list):
        return [comparable(each) for each in summary]
    return f"{summary + 0.0:.9g}" if isinstance(summary, float) and abs(summary) > 1e-9 else _zeroed(summary)


def _zeroed(value):
    return ("nan" if value != value else 0) if isinstance(value, float) else value
