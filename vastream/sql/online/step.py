"""One result of an online query."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from vastream.sql.frames import unique_names
from vastream.sql.online.plan import Method

STEP, FRACTION, NOTE = "_step", "_fraction", "_note"


@dataclass(frozen=True)
class Step:
    # The query's columns.
    rows: pl.DataFrame
    # Its aggregate columns alone, as 95 % intervals. Null stands for no bound on that side.
    low: pl.DataFrame
    high: pl.DataFrame
    methods: Mapping[str, Method]
    # For each row, why it lacks an interval.
    notes: pl.Series
    # Of the large table's rows.
    fraction: float = 1.0
    number: int = 1
    seconds: float = 0.0
    # The rows whose fate hangs on a subquery, and the ranges that have failed so far.
    uncertain: int = 0
    recoveries: int = 0
    # Empty unless the query was run exactly instead.
    why_exact: str = ""
    # Whether the answer has more rows than were asked for.
    is_cut: bool = False

    @classmethod
    def exact(cls, rows: pl.DataFrame, aggregates: list[str]) -> "Step":
        own, notes = rows[aggregates], pl.Series(NOTE, dtype=pl.String).extend_constant(None, len(rows))
        return cls(rows, own, own, dict.fromkeys(aggregates, "exact"), notes)

    def cut(self, most: int) -> "Step":
        if len(self.rows) <= most:
            return self
        rows, low, high = (each.head(most) for each in (self.rows, self.low, self.high))
        return replace(self, rows=rows, low=low, high=high, notes=self.notes.head(most), is_cut=True)

    @property
    def is_exact(self) -> bool:
        return self.fraction == 1

    @property
    def error(self) -> float | None:
        """How far an interval reaches from its estimate, relative to it, at most. None if one is missing."""
        if self.is_exact:
            return 0.0
        names = [name for name, it in self.methods.items() if it in ("closed form", "bootstrap")]
        if not names or "none" in self.methods.values() or self.rows.is_empty():
            return None
        frames = (self.rows, self.low, self.high)
        value, low, high = (
            np.array([it[name].cast(pl.Float64).to_numpy() for name in names]) for it in frames
        )
        with np.errstate(all="ignore"):
            reach = np.maximum(value - low, high - value)
            widest = float(np.where(reach == 0, 0, reach / abs(value)).max())
        # Beside the table's size alone, a bound is what is being waited for.
        return widest if np.isfinite(widest) and (widest or "bound" not in self.methods.values()) else None

    @property
    def frame(self) -> pl.DataFrame:
        """The query's columns, `X_low` and `X_high` for each aggregate, `_step`, `_fraction` and `_note`."""
        ends = {"low": self.low, "high": self.high}
        more = [it[name].alias(f"{name}_{end}") for name in self.methods for end, it in ends.items()]
        for name, value in ((STEP, self.number), (FRACTION, self.fraction)):
            more.append(pl.Series(name, np.full(len(self.rows), value)))
        columns = [*self.rows, *more, self.notes.alias(NOTE)]
        return pl.DataFrame(dict(zip(unique_names([it.name for it in columns]), columns, strict=True)))
