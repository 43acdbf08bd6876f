"""How well a version agrees with the labels, and what it changes."""

from collections import Counter
from datetime import datetime

import polars as pl

from vastream.tasks.history import portions, results, results_touching
from vastream.tasks.rivers.training import labelled_rows
from vastream.tasks.streams import Stream
from vastream.tasks.workflows.playbook import GRADES

_KEY = ["station", "time"]


def grade(stream: Stream, version: int, live: int, start: datetime, end: datetime) -> pl.DataFrame:
    """`GRADES`: each label counts once, by the share of its rows that have its status."""
    rows = labelled_rows(stream, version, start, end)
    found = rows.group_by(mark="number").agg(
        pl.min("time"), right=(pl.col("status") == pl.col("label")).mean()
    )
    return found.with_columns(weight=1.0).select(GRADES.names()).cast(GRADES)


def changes(stream: Stream, version: int, live: int, start: datetime, end: datetime) -> dict[str, int]:
    """Statuses are counted for each station at each tick."""
    was, now, counts = pl.col("status"), pl.col("status_right"), Counter[str]()
    kinds = {
        "statuses newly in trouble": (was == "normal") & (now != "normal"),
        "statuses newly normal": (was != "normal") & (now == "normal"),
        "statuses of another trouble": (was != now) & (was != "normal") & (now != "normal"),
    }
    for old in portions(stream, live, "statuses", start, end):
        new = _alongside(stream, version, "statuses", old)
        both = old[[*_KEY, "status"]].join(new[[*_KEY, "status"]], _KEY)
        counts.update(both.select(**{name: kind.sum() for name, kind in kinds.items()}).row(0, named=True))
    moved = set()
    for old in portions(stream, live, "clusters", start, end):
        both = old.join(_alongside(stream, version, "clusters", old), ["station", "window_end"])
        moved |= set(both.filter(pl.col("cluster") != pl.col("cluster_right"))["station"].unique())
    before, after = (
        int(results(stream, each, "summary", start, end)["flags"].sum()) for each in (live, version)
    )
    return {
        **counts,
        "stations in another cluster": len(moved),
        "more flags": max(after - before, 0),
        "fewer flags": max(before - after, 0),
    }


def _alongside(stream: Stream, version: int, table: str, rows: pl.DataFrame) -> pl.DataFrame:
    """A version's rows for the time of another's, whose windows may have another length."""
    if rows.is_empty():
        return rows
    return results_touching(stream, version, table, rows["window_start"][0], rows["window_end"][-1])
