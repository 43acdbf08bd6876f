"""Sets two versions side by side on the same readings, and a trained model against what came after it."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl

from vastream.core.errors import InputError
from vastream.rivers import drift
from vastream.rivers.statuses import STATUSES
from vastream.stores.protocols import DAWN
from vastream.tasks.history import results, windows
from vastream.tasks.moments import Moment, kept, moment_at
from vastream.tasks.rivers.stations import standings
from vastream.tasks.rivers.training import labelled_rows, sampled_rows

_RECENT, _RECENT_ROWS = timedelta(days=1), 5_000


@dataclass(frozen=True)
class Comparison:
    old: Moment
    new: Moment
    # The new version's `standings` in its window, with `old_status` and `old_cluster`.
    stations: pl.DataFrame
    # Neither model was trained on anything from this time on. None if neither was trained.
    unseen_from: datetime | None
    # The `label`, `old_status` and `status` of each labelled row from then on.
    tested: pl.DataFrame
    # Each label that the new model was trained on: its `number`, first `station`, `label`, `rows`, and the
    # share of them that it gets `right`. Worst first.
    learnt: pl.DataFrame
    # The windows in which the versions count other numbers of a status: each one's `start`, and its `old`
    # and `new` troubles, in station ticks. Most changed first.
    differing: pl.DataFrame


@dataclass(frozen=True)
class Drift:
    # Each `feature` with its `shift` since training, largest first.
    shifts: pl.DataFrame
    # The shares of labelled rows that the model gets wrong. None without enough labels since training.
    errors_then: float
    errors_now: float | None

    @property
    def moved(self) -> list[str]:
        return self.shifts.filter(pl.col("shift") >= drift.MOVED)["feature"].to_list()

    @property
    def worse(self) -> bool:
        return self.errors_now is not None and self.errors_now > self.errors_then + drift.WORSE


def trained_until(moment: Moment) -> datetime | None:
    return moment.given["training"]["until"][0] if "training" in moment.given else None


@kept
def compare(moment: Moment, old: int, new: int, revision: str) -> Comparison:
    """In the moment's window, or else in the nearest that both versions have. `revision` is the stream's."""
    stream, last = moment.stream, moment.window.end
    for version in (new, old):
        found = windows(stream, version, end=last, last=1) or windows(stream, version)[:1]
        if not found:
            raise InputError(f"version {version} has no results.")
        last = min(last, found[0].end) if found[0].start < last else found[0].end
    before, after = (
        moment_at(stream.name, moment.edition, each, last - timedelta(seconds=1)) for each in (old, new)
    )
    earlier = standings(before).select("station", old_status="status", old_cluster="cluster")
    unseen = max(filter(None, map(trained_until, (before, after))), default=None)
    was, now = (labelled_rows(stream, each, unseen or DAWN) for each in (old, new))
    tested = now.join(was.select("station", "time", old_status="status"), ["station", "time"])
    stations = standings(after).join(earlier, "station", maintain_order="left")
    return Comparison(
        before,
        after,
        stations,
        unseen,
        tested["label", "old_status", "status"],
        _learnt(after),
        _differing(before, after),
    )


def _learnt(moment: Moment) -> pl.DataFrame:
    rows = labelled_rows(moment.stream, moment.version, end=trained_until(moment) or DAWN)
    right = (pl.col("status") == pl.col("label")).mean()
    found = rows.group_by("number").agg(pl.min("station"), pl.first("label"), rows=pl.len(), right=right)
    return found.sort("right", "number")


def _differing(before: Moment, after: Moment) -> pl.DataFrame:
    old, new = (results(each.stream, each.version, "summary") for each in (before, after))
    both = old.join(new, ["window_start", "window_end"], suffix="_new")
    moved = pl.sum_horizontal(
        (pl.col(each) - pl.col(f"{each}_new")).abs() for each in (*STATUSES, "troubles")
    )
    found = both.filter(moved > 0).sort(-moved, "window_start")
    return found.select(start="window_start", old="troubles", new="troubles_new")


@kept
def drift_of(moment: Moment, revision: str) -> Drift | None:
    """Over the day that ends with the moment. None for rules, and until enough has come since training."""
    if (until := trained_until(moment)) is None:
        return None
    end = moment.window.end
    rows = sampled_rows(
        moment.stream, moment.version, max(until, min(end - _RECENT, moment.window.start)), end, _RECENT_ROWS
    )
    if rows.height < drift.FEWEST_ROWS:
        return None
    since = labelled_rows(moment.stream, moment.version, until, end)
    wrong = (
        since.filter(pl.col("status") != pl.col("label")).height / since.height
        if since.height >= drift.FEWEST_LABELLED
        else None
    )
    return Drift(
        drift.shifts(moment.given["trained_shares"], rows), moment.given["training"]["errors"][0], wrong
    )
