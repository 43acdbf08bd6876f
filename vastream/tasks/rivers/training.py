"""Labels stations, and makes new versions: with a model trained on the labels, or with other clusters."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

import numpy as np
import polars as pl

from vastream.core.errors import InputError
from vastream.core.pipeline import Tables
from vastream.core.records import TIME
from vastream.core.windows import Window
from vastream.engines.spool import time_range
from vastream.rivers.clusters import CLUSTERS, check_k
from vastream.rivers.drift import shares
from vastream.rivers.logistic import classify, fit
from vastream.rivers.results import RESULTS
from vastream.rivers.settings import TICK
from vastream.rivers.statuses import FEATURES, STATUSES
from vastream.stores.protocols import DAWN, DUSK
from vastream.tasks.history import results, windows
from vastream.tasks.labels import Label, add_label, standing
from vastream.tasks.rivers.stored import check_stations
from vastream.tasks.streams import Stream

# What a trained version is given as `training`. `errors` is the share of labelled rows that it gets wrong.
TRAINING = pl.Schema({"until": TIME, "labels": pl.Int64(), "rows": pl.Int64(), "errors": pl.Float64()})

# Beyond these, rows are sampled.
MAX_LABELLED_ROWS, _BACKGROUND_ROWS = 200_000, 40_000
_WINDOWS_AT_ONCE, _SAMPLED_WINDOWS = 16, 48
_COLUMNS = RESULTS["statuses"].names()


def label_stations(
    stream: Stream, stations: Collection[str], start: datetime, end: datetime, status: str, author: str
) -> Label:
    if status not in STATUSES:
        raise InputError(f'there is no status "{status}". The statuses are: {", ".join(STATUSES)}.')
    if not stations:
        raise InputError("there is no station to label. Choose one, or lasso some on the map.")
    check_stations(stream, stations)
    cursor = stream.cursor()
    if start < end and cursor.first and cursor.last and (end <= cursor.first or start > cursor.last):
        held = f"{cursor.first:%Y-%m-%d %H:%M} to {cursor.last:%Y-%m-%d %H:%M} UTC"
        raise InputError(f"there are no readings in that range. The stream runs from {held}.")
    return add_label(stream, set(stations), start, end, status, author)


def labelled_rows(stream: Stream, version: int, start: datetime = DAWN, end: datetime = DUSK) -> pl.DataFrame:
    """The rows of `statuses` in a range that a label covers, each with the `label` and its `number`."""
    marks, length = standing(stream).rename({"subject": "station"}), stream.settings(version).window
    found = [RESULTS["statuses"].to_frame().with_columns(label=pl.lit(""), number=pl.lit(0, pl.Int64))]
    for (since, until), some in marks.group_by("start", "end", maintain_order=True):
        since, until = Window.containing(max(since, start), TICK).start, min(until, end)
        covered = windows(stream, version, Window.containing(since, length).start, until)
        groups = [covered[at : at + _WINDOWS_AT_ONCE] for at in range(0, len(covered), _WINDOWS_AT_ONCE)]
        for group in groups:
            where = {"station": some["station"].unique().to_list()}
            rows = results(stream, version, "statuses", group[0].start, group[-1].end, where, _COLUMNS)
            rows = rows.filter(pl.col("time").is_between(since, until, closed="left"))
            rows = rows.join(some["station", "label", "number"], "station", maintain_order="left")
            found.append(_at_most(rows, MAX_LABELLED_ROWS // len(groups) + 1))
    rows = pl.concat(found).filter(pl.col("time") >= start).sort("time", "station", "number")
    return _at_most(rows.unique(["station", "time"], keep="last", maintain_order=True), MAX_LABELLED_ROWS)


def sampled_rows(stream: Stream, version: int, start: datetime, end: datetime, count: int) -> pl.DataFrame:
    """About `count` rows of `statuses`, from windows spread over a range."""
    found = windows(stream, version, Window.containing(start, stream.settings(version).window).start, end)
    parts, wanted = [RESULTS["statuses"].to_frame()], _SAMPLED_WINDOWS
    if found:
        size = results(stream, version, "statuses", found[-1].start, found[-1].end).height
        # Reading is the cost, so a few large windows do.
        wanted = min(len(found), wanted, max(3 * count // max(size, 1), 2))
    for at in np.unique(np.linspace(len(found) - 1, 0, wanted).round().astype(int)) if found else ():
        rows = results(stream, version, "statuses", found[at].start, found[at].end, columns=_COLUMNS)
        parts.append(
            _at_most(rows.filter(pl.col("time").is_between(start, end, closed="left")), count // wanted + 1)
        )
    return pl.concat(parts)


def train(stream: Stream, until: datetime | None = None, features: Sequence[str] = tuple(FEATURES)) -> Tables:
    """The tables to give a new version, from the labels before a time. Nothing is stored.

    Unlabelled rows keep the status that they have, and weigh as much in all as the labelled ones. So a few
    labels correct the model, and do not replace it.
    """
    if not features or set(features) - set(FEATURES):
        raise InputError(f"a model needs some of these features: {', '.join(FEATURES)}.")
    version = stream.live()
    taught = labelled_rows(stream, version, end=until or DUSK)
    if len(classes := taught["label"].unique().to_list()) < 2:
        which = "labels before that time" if until else "labels"
        have = f'all {which} say "{classes[0]}"' if classes else f"there are no {which}"
        raise InputError(
            f"retraining needs labels of at least two statuses, such as normal and faulty, but {have}."
        )
    until = until or time_range(taught)[1] + TICK
    sample = sampled_rows(stream, version, DAWN, until, _BACKGROUND_ROWS)
    marks = standing(stream).rename({"subject": "station"})
    covered = (
        sample["station", "time"]
        .join(marks, "station")
        .filter(pl.col("time") + TICK > pl.col("start"), pl.col("time") < pl.col("end"))
    )
    rest = sample.join(covered, ["station", "time"], "anti", maintain_order="left")
    rows = [
        taught.drop("number").with_columns(weight=1 / taught.height),
        rest.with_columns(label="status", weight=1 / max(sample.height, 1)),
    ]
    weights = fit(pl.concat(rows), list(features))
    errors = (classify(taught, weights)["status"] != taught["label"]).mean()
    return {
        "weights": weights,
        "training": pl.DataFrame(
            [(until, taught["number"].n_unique(), taught.height, errors)], TRAINING, orient="row"
        ),
        "trained_shares": shares(sample if sample.height else taught, list(features)),
    }


def regrouping(stream: Stream, changes: Mapping[str, object]) -> Tables:
    """The tables to give a version with other cluster settings, so that its clusters keep their numbers."""
    version, k = stream.live(), stream.settings().changed(changes).cluster.k
    if not (found := windows(stream, version)):
        raise InputError("no window has been analysed yet. Wait for one.")
    check_k(k, max(results(stream, version, "summary")["stations"]))
    return {
        "first_clusters": results(
            stream, version, "clusters", found[0].start, found[0].end, columns=CLUSTERS.names()
        )
    }


def _at_most(rows: pl.DataFrame, count: int) -> pl.DataFrame:
    return rows.sample(count, seed=0) if rows.height > count else rows
