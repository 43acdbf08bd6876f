"""Windows. Each holds the rows that are still in it, and takes them back as they leave."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import polars as pl

from vastream.core.windows import EPOCH
from vastream.sql.continuous.changes import DIFF, netted, size_of, taken_back, together
from vastream.sql.continuous.index import Run
from vastream.sql.continuous.plan import WINDOW_END, WINDOW_START, Window

# The time, in microseconds, at which a row leaves.
_UNTIL = "^until"
_NEVER = -(1 << 62)
_CLOCK_ERROR = timedelta(days=1)
# A table whose time stands still for this long, while another's moves on, holds no window open any more.
# Many loggers send once an hour.
IDLE = timedelta(hours=2)
# It must also have missed this many steps, since after a pause of all tables any may be heard first.
_MISSED_STEPS = 4
# New rows join the last run while it has fewer than this.
_RUN_ROWS = 50_000


@dataclass(frozen=True)
class Inside:
    # Each in the order in which its rows leave.
    runs: tuple[Run, ...] = ()
    newest: int = _NEVER
    # The rows up to this time have left.
    passed: int = _NEVER
    # Rows that came after all their windows had closed, or have no time.
    late: int = 0
    # How long its time has stood still while others moved on, as a share of `IDLE`.
    quiet: float = 0

    @property
    def size(self) -> int:
        return sum(len(each.rows) for each in self.runs)

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in self.runs)


def microseconds(span: timedelta) -> int:
    return span // timedelta(microseconds=1)


def windowed(node: Window, held: Inside, rows: pl.DataFrame) -> tuple[Inside, pl.DataFrame]:
    time, size = pl.col(node.time).cast(pl.Datetime("us", "UTC")).to_physical(), microseconds(node.size)
    newest = _newest(held.newest, rows.select(time.filter(pl.col(DIFF) > 0)).to_series())
    if node.slide:
        slide = microseconds(node.slide)
        last = time // slide * slide + size
        is_late = (last <= held.passed).fill_null(True)
        ends = pl.int_ranges(last, pl.max_horizontal(time, held.passed), -slide).alias(_UNTIL)
        fresh = rows.filter(~is_late).with_columns(ends).explode(_UNTIL)
        edges = {WINDOW_START: pl.col(_UNTIL) - size, WINDOW_END: pl.col(_UNTIL)}
        fresh = fresh.with_columns(
            it.cast(pl.Datetime("us", "UTC")).alias(name) for name, it in edges.items()
        )
    else:
        is_late = (time + size <= held.passed).fill_null(True)
        fresh = rows.filter(time + size > newest).with_columns((time + size).alias(_UNTIL))
    late = held.late + size_of(rows.filter(is_late & (pl.col(DIFF) > 0)))
    quiet = held.quiet if newest == held.newest else 0
    held = replace(held, runs=_with(held.runs, fresh), newest=newest, late=late, quiet=quiet)
    changes = fresh.drop(_UNTIL)
    if node.slide:
        return held, changes
    held, gone = passing(held, newest)
    return held, together([changes, *gone])


def passing(held: Inside, time: int) -> tuple[Inside, list[pl.DataFrame]]:
    """Also gives the changes that take back the rows which leave."""
    runs, gone = [], []
    for run in held.runs:
        if count := int(run.rows[_UNTIL].search_sorted(time, "right")):
            gone.append(taken_back(run.rows[:count].drop(_UNTIL)))
        if count < len(run.rows):
            runs.append(Run(run.rows[count:]) if count else run)
    return replace(held, runs=tuple(runs), passed=max(held.passed, time)), gone


def quieter(held: Inside, seconds: float) -> Inside:
    """After a step in which only other tables moved on, so long after the last in which any did."""
    missed = min(max(seconds, 0) / IDLE.total_seconds(), 1 / _MISSED_STEPS)
    return replace(held, quiet=min(held.quiet + missed, 1))


def _newest(before: int, times: pl.Series) -> int:
    """A misdated row must not end every window. So the future counts only in a table that has no past."""
    limit = microseconds(datetime.now(UTC) + _CLOCK_ERROR - EPOCH)
    likely = times.filter(times <= limit)
    counted = likely if len(likely) or _NEVER < before <= limit else times.drop_nulls()
    return max([before, *counted.top_k(1)])


def _with(runs: tuple[Run, ...], rows: pl.DataFrame) -> tuple[Run, ...]:
    if rows.is_empty():
        return runs
    if runs and len(runs[-1].rows) < min(_RUN_ROWS, 8 * len(rows) + 1_000):
        runs, rows = runs[:-1], together([runs[-1].rows, rows])
    return (*runs, Run((netted(rows) if (rows[DIFF] < 0).any() else rows).sort(_UNTIL)))
