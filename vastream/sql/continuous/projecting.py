"""Filters changes and computes their columns. DuckDB says what each expression means."""

from collections.abc import Sequence
from dataclasses import dataclass

import duckdb
import numpy as np
import polars as pl

from vastream.sql.continuous.changes import DIFF, amounts
from vastream.sql.continuous.plan import Computed, Project, Summed
from vastream.sql.continuous.spreads import digit_names, digits
from vastream.sql.errors import first_line
from vastream.sql.frames import as_frame
from vastream.tables.duck import limited_session

_ROW = "^row"
_FAILURES = (duckdb.DataError, duckdb.InvalidInputException)


@dataclass(frozen=True)
class Aside:
    """The rows on which an expression has failed."""

    rows: int = 0
    first_cause: str = ""

    size = nbytes = 0

    def plus(self, other: "Aside") -> "Aside":
        return Aside(self.rows + other.rows, self.first_cause or other.first_cause)


def projected(node: Project, aside: Aside, rows: pl.DataFrame) -> tuple[Aside, pl.DataFrame]:
    try:
        return aside, _projected(node, rows)
    except _FAILURES as error:
        values = (
            " AND ".join(
                f"length(coalesce(CAST({it.sql} AS VARCHAR), '')) < 1e18" for it in node.columns if it.sql
            )
            or "true"
        )
        works = f"CASE WHEN {node.where.sql} THEN {values} ELSE true END" if node.where else values
        reads = tuple(name for it in (*node.columns, node.where) if it and it.sql for name in it.reads)
        sound = rows[evaluated(rows, [], [Computed("", f"TRY({works})", reads)])[0]]
        lost = int(rows[DIFF].sum()) - int(sound[DIFF].sum())
        return aside.plus(Aside(lost, first_line(error))), _projected(node, sound)


def tested(rows: pl.DataFrame, pairs: pl.DataFrame, tests: Sequence[Computed]) -> tuple[Aside, pl.DataFrame]:
    """Those rows of a join whose pairs pass."""
    try:
        return Aside(), rows[evaluated(pairs, [], tests)[0]]
    except _FAILURES as error:
        verdict = f"TRY(CASE WHEN {' AND '.join(f'({it.sql})' for it in tests)} THEN 1 ELSE 0 END)"
        reads = tuple(name for each in tests for name in each.reads)
        passed = evaluated(pairs, [Computed("passed", verdict, reads)], [])[1]["passed"]
        lost = int(rows[DIFF].filter(passed.is_null()).sum())
        return Aside(lost, first_line(error)), rows.filter(passed == 1)


def _projected(node: Project, rows: pl.DataFrame) -> pl.DataFrame:
    made = [each for each in node.columns if each.sql]
    found = pl.DataFrame()
    if made or node.where:
        at, found = evaluated(rows, made, [node.where] if node.where else [])
        rows = rows[at] if node.where else rows
    columns = {it.name: found[it.name] if it.sql else rows[it.reads[0]] for it in node.columns}
    sums = (it for each in node.sums for it in _summed(each, columns[each.column], rows[DIFF]))
    kept = (each.alias(name) for name, each in columns.items() if name not in node.dropped)
    return pl.DataFrame([*kept, *sums, *map(rows.get_column, amounts(rows))])


def evaluated(
    rows: pl.DataFrame, made: Sequence[Computed], tests: Sequence[Computed]
) -> tuple[pl.Series, pl.DataFrame]:
    """The positions of the rows that pass, and those rows' new columns."""
    names = dict.fromkeys(name for each in (*made, *tests) for name in each.reads)
    given = [pl.Series(_ROW, np.arange(len(rows), dtype=np.uint32)), *(_for_duckdb(rows[it]) for it in names)]
    shown = ", ".join([f'"{_ROW}"', *(each.sql or "" for each in made)])
    where = " AND ".join(f"({each.sql})" for each in tests) or "true"
    with limited_session({"rows": pl.DataFrame(given).to_arrow()}) as db:
        found = db.sql(f"SELECT {shown} FROM rows WHERE {where}").to_arrow_table()
    frame = as_frame(found.rename_columns(["row", *(each.name for each in made)]), flat=True)
    # A subquery or a long IN list may shuffle them.
    frame = frame if frame["row"].is_sorted() else frame.sort("row")
    return frame["row"], frame


def _for_duckdb(values: pl.Series) -> pl.Series:
    return values.cast(pl.Decimal(38, 0)) if values.dtype == pl.Int128 else values


def _summed(sum: Summed, values: pl.Series, weights: pl.Series) -> list[pl.Series]:
    if sum.how == "count":
        counts = values.is_not_null().cast(pl.Int64) * weights if values.has_nulls() else weights
        return [counts.alias(sum.name)]
    values = values.cast(kind := pl.Int128 if sum.how == "whole" else pl.Float64)
    values = values.fill_null(0) if values.has_nulls() else values
    if sum.how == "digits":
        return list(map(pl.Series, digit_names(sum.name), digits(values.to_numpy()) * weights.to_numpy()))
    return [(values * weights.cast(kind)).alias(sum.name)]
