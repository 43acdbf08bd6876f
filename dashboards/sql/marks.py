"""Which of an answer's rows a chart shows, and where. The screen bounds how many."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from dashboards.sql.words import cells, estimate, written
from vastream.sql.online.step import Step

MAX_NAMES, MAX_POINTS, MAX_SERIES = 25, 400, 6
# Rows past these are not looked at for a chart of names.
_LOOKED_AT = 2_000


class Mark(NamedTuple):
    keys: tuple[str, ...]
    # On the axis of keys: a number, a time, or the number of a name.
    place: Any
    series: str
    value: float
    low: float | None
    high: float | None
    said: str


@dataclass(frozen=True)
class Arrangement:
    marks: list[Mark]
    axis: str
    # The keys that tell the series apart.
    legend: str
    # "names", "linear" or "date".
    kind: str
    names: Sequence[str] = ()


def measures(step: Step) -> list[str]:
    """The columns that can be charted. Without known aggregates, the numbers that follow distinct keys."""
    numbers = [name for name, kind in step.rows.schema.items() if kind.is_numeric()]
    if step.methods:
        return [name for name in numbers if name in step.methods]
    values = [name for name in numbers if name != step.rows.columns[0] or step.rows.height == 1]
    keys = [each for each in step.rows.head(_LOOKED_AT) if each.name not in values]
    if not values or step.rows.height == 1:
        return values
    return values if 0 < len(keys) <= 2 and not pl.DataFrame(keys).is_duplicated().any() else []


def keys_of(step: Step) -> list[str]:
    aggregates = step.methods or measures(step)
    return [name for name in step.rows.columns if name not in aggregates]


def marks_at(step: Step, measure: str, rows: list[int]) -> list[Mark | None]:
    """With no place yet. None for a value that is not a finite number."""
    keys = [map(written, cells(step.rows[name].gather(rows))) for name in keys_of(step)]
    sources = (step.rows, step.low, step.high) if measure in step.methods else (step.rows,) * 3
    found: list[Mark | None] = []
    for value, low, high, *own in zip(*(it[measure].gather(rows) for it in sources), *keys, strict=True):
        said = estimate(value, low, high)
        both = f"{said.value} ({said.interval})" if said.interval else said.value
        number = _finite(value)
        found.append(
            None if number is None else Mark(tuple(own), 0, "", number, _finite(low), _finite(high), both)
        )
    return found


def arranged(step: Step, measure: str) -> Arrangement:
    """Along a time if the keys have one, else along a number, else by name. Other keys make series."""
    keys = [step.rows[name] for name in keys_of(step)]
    times = [at for at, each in enumerate(keys) if each.dtype in (pl.Date, pl.Datetime)]
    numbers = [at for at, each in enumerate(keys) if each.dtype.is_numeric() and _is_scale(each)]
    if ordered := times or numbers:
        return _along(step, measure, keys, ordered[0], "date" if times else "linear")
    return _by_name(step, measure, keys)


def _is_scale(key: pl.Series) -> bool:
    """A few whole numbers that are far apart, or in an order of the query's own, are ids."""
    values = key.drop_nulls().unique(maintain_order=True)
    if not key.dtype.is_integer() or len(values) > MAX_NAMES:
        return True
    return len(values) > 2 and values.is_sorted() and bool(values[-1] - values[0] < 20 * len(values))


def _along(step: Step, measure: str, keys: list[pl.Series], axis: int, kind: str) -> Arrangement:
    key, others = keys[axis].alias("key"), [each.alias(str(at)) for at, each in enumerate(keys) if at != axis]
    rows = pl.DataFrame([key, *others]).with_row_index("row")
    rows = rows.filter(pl.col("key").to_physical().cast(pl.Float64).is_finite())
    if names := [each.name for each in others]:
        commonest = rows.group_by(names).agg(pl.len(), pl.min("row")).sort(-pl.col("len").cast(int), "row")
        rows = rows.join(commonest.head(MAX_SERIES), names, "semi", nulls_equal=True)
    # Of too many, every so manyth place on the axis.
    every = math.ceil(rows.height / MAX_POINTS) or 1
    rows = rows.filter((pl.col("key").rank("dense") - 1) % every == 0).sort("key", "row").head(MAX_POINTS)
    found = zip(marks_at(step, measure, rows["row"].to_list()), cells(rows["key"]), strict=True)
    marks = [
        mark._replace(place=written(it) if kind == "date" else float(it), series=_series(mark, axis))
        for mark, it in found
        if mark and not isinstance(it, str)
    ]
    return Arrangement(marks, *_titles(step, axis), kind)


def _by_name(step: Step, measure: str, keys: list[pl.Series]) -> Arrangement:
    """In the answer's order. With several keys, the one with most values names the lines."""
    counts = [each.head(_LOOKED_AT).n_unique() for each in keys]
    axis, has_series = counts.index(max(counts)) if keys else 0, len(keys) > 1
    rows = range(min(step.rows.height, _LOOKED_AT if has_series else MAX_NAMES))
    marks, names, series = [], dict[object, str](), set[str]()
    for row, mark in enumerate(marks_at(step, measure, list(rows))):
        if mark is None:
            continue
        line, own = mark.keys[axis] if has_series else row, _series(mark, axis)
        if (line in names or len(names) < MAX_NAMES) and (own in series or len(series) < MAX_SERIES):
            names[line] = mark.keys[axis] if keys else f"row {row + 1}"
            series.add(own)
            marks.append(mark._replace(place=list(names).index(line), series=own))
    return Arrangement(marks[:MAX_POINTS], *_titles(step, axis), "names", list(names.values()))


def _titles(step: Step, axis: int) -> tuple[str, str]:
    keys = keys_of(step)
    return keys.pop(axis) if keys else "", ", ".join(keys)


def _series(mark: Mark, axis: int) -> str:
    return ", ".join(each for at, each in enumerate(mark.keys) if at != axis)


def _finite(value: Any) -> float | None:
    return None if value is None or not math.isfinite(value) else float(value)
