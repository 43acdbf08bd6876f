"""Labels stations, and trains a model on the labels."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from vastream.core.errors import InputError
from vastream.core.pipeline import Tables
from vastream.core.records import TIME
from vastream.core.windows import Window
from vastream.core.wording import suggestion
from vastream.engines.spool import time_range
from vastream.rivers.drift import FEWEST_ROWS, shares
from vastream.rivers.logistic import classify, fit, imagined, uncontradicted
from vastream.rivers.results import RESULTS
from vastream.rivers.settings import TICK
from vastream.rivers.statuses import FEATURES, STATUSES
from vastream.stores.protocols import DAWN, DUSK
from vastream.tasks.history import results, results_touching, windows_touching
from vastream.tasks.labels import Label, add_label, standing
from vastream.tasks.rivers.stored import check_stations
from vastream.tasks.streams import Stream

# What a trained version is given as `training`. `errors` is the share of labelled rows that it gets wrong.
TRAINING = pl.Schema({"until": TIME, "labels": pl.Int64(), "rows": pl.Int64(), "errors": pl.Float64()})

# Beyond these, rows are sampled.
MAX_LABELLED_ROWS, _BACKGROUND_ROWS = 200_000, 40_000
# Against the labelled rows, which weigh 1 in all.
_IMAGINED_WEIGHT = 0.1
# Until a stream is this old, the features that look back are not yet as they will be.
_WARM_UP = timedelta(days=1)
_WINDOWS_AT_ONCE, _FEWEST_WINDOWS, _SAMPLED_WINDOWS = 16, 8, 48
_COLUMNS, _KEY = RESULTS["statuses"].names(), ["station", "time"]


def label_stations(
    stream: Stream,
    stations: Collection[str],
    start: datetime,
    end: datetime,
    status: str,
    author: str,
    sensor: str | None = None,
) -> Label:
    """A fault may name its `sensor`, by attribute or by source column."""
    if status not in STATUSES:
        raise InputError(f'there is no status "{status}". The statuses are: {", ".join(STATUSES)}.')
    if not stations:
        raise InputError("there is no station to label. Choose one, or lasso some on the map.")
    if sensor and status != "faulty":
        raise InputError(f"only a fault has a sensor, and {status} is said of a whole station. Leave it out.")
    check_stations(stream, stations)
    cursor = stream.cursor()
    if start < end and cursor.first and cursor.last and (end <= cursor.first or start > cursor.last):
        held = f"{cursor.first:%Y-%m-%d %H:%M} to {cursor.last:%Y-%m-%d %H:%M} UTC"
        raise InputError(f"there are no readings in that range. The stream runs from {held}.")
    if sensor and start < end:
        rows = results_touching(stream, stream.live(), "readings", start, end, {"station": stations})
        if sensor not in {
            *(attributes := rows["attribute"].unique().sort()),
            *rows["source_column"].unique(),
        }:
            known = suggestion(sensor, attributes.to_list(), "sensor")
            raise InputError(f'no sensor "{sensor[:80]}" has a reading there in that range. {known}')
    return add_label(stream, set(stations), start, end, status, author, sensor=sensor or None)


def labelled_rows(stream: Stream, version: int, start: datetime = DAWN, end: datetime = DUSK) -> pl.DataFrame:
    """The rows of `statuses` in a range that a label covers, each with the `label` and its `number`."""
    marks = standing(stream).rename({"subject": "station"})
    found = [RESULTS["statuses"].to_frame()]
    for (since, until), some in marks.group_by("start", "end", maintain_order=True):
        since, until = Window.containing(max(since, start), TICK).start, min(until, end)
        covered = windows_touching(stream, version, since, until)
        groups = [covered[at : at + _WINDOWS_AT_ONCE] for at in range(0, len(covered), _WINDOWS_AT_ONCE)]
        for group in groups:
            where = {"station": some["station"].unique().to_list()}
            rows = results(stream, version, "statuses", group[0].start, group[-1].end, where, _COLUMNS)
            rows = rows.filter(pl.col("time").is_between(since, until, closed="left"))
            found.append(_at_most(rows, MAX_LABELLED_ROWS // len(groups) + 1))
    rows = pl.concat(found).filter(pl.col("time") >= start).unique(_KEY).sort("time", "station")
    return _labelled(_at_most(rows, MAX_LABELLED_ROWS), marks)


def sampled_rows(stream: Stream, version: int, start: datetime, end: datetime, count: int) -> pl.DataFrame:
    """About `count` rows of `statuses`, from windows spread over a range."""
    found = windows_touching(stream, version, start, end)
    parts, wanted = [RESULTS["statuses"].to_frame()], _SAMPLED_WINDOWS
    if found:
        size = results(stream, version, "statuses", found[-1].start, found[-1].end).height
        # Reading is the cost, so a few large windows do, if they cover the times of day.
        wanted = min(len(found), wanted, max(3 * count // max(size, 1), _FEWEST_WINDOWS))
    for at in np.unique(np.linspace(len(found) - 1, 0, wanted).round().astype(int)) if found else ():
        rows = results(stream, version, "statuses", found[at].start, found[at].end, columns=_COLUMNS)
        parts.append(
            _at_most(rows.filter(pl.col("time").is_between(start, end, closed="left")), count // wanted + 1)
        )
    return pl.concat(parts)


def train(stream: Stream, until: datetime | None = None, features: Sequence[str] = tuple(FEATURES)) -> Tables:
    """The tables to give a new version, from the labels before a time. Nothing is stored.

    Unlabelled rows keep the status that they have, unless a like row's label says otherwise, and weigh as
    much in all as the labelled ones. So a few labels correct the model, and do not replace it. Nor does a
    history without floods make it forget them.
    """
    if not features or set(features) - set(FEATURES):
        raise InputError(f"a model needs some of these features: {', '.join(FEATURES)}.")
    version, features = stream.live(), list(dict.fromkeys(features))
    marks = standing(stream).rename({"subject": "station"})
    taught = labelled_rows(stream, version, end=until or DUSK)
    if len(classes := taught["label"].unique().to_list()) < 2:
        which = "labels before that time" if until else "labels"
        none = f"no {which} cover an analysed reading" if marks.height else "there are no labels"
        have = f'all {which} say "{classes[0]}"' if classes else none
        raise InputError(
            f"retraining needs labels of at least two statuses, such as normal and faulty, but {have}."
        )
    until = until or time_range(taught)[1] + TICK
    sample = sampled_rows(stream, version, DAWN, until, _BACKGROUND_ROWS)
    rest = sample.join(_labelled(sample, marks), _KEY, "anti", maintain_order="left")
    rest, known = uncontradicted(rest, taught, features), imagined(features)
    rows = [
        taught.with_columns(weight=1 / taught.height),
        rest.with_columns(label="status", weight=1 / max(sample.height, 1)),
        known.with_columns(weight=_IMAGINED_WEIGHT / known.height),
        # A label may span hours that show nothing, which must not teach that calm itself is trouble.
        known.head(1).with_columns(pl.col(features) * 0, label=pl.lit("normal"), weight=1.0),
    ]
    weights = fit(pl.concat(each.select(*features, "label", "weight") for each in rows), features)
    errors = (classify(taught, weights)["status"] != taught["label"]).mean()
    warm = sample.filter(pl.col("time") >= (stream.cursor().first or DAWN) + _WARM_UP)
    usual = next((each for each in (warm, sample) if each.height >= FEWEST_ROWS), taught)
    return {
        "weights": weights,
        "training": pl.DataFrame(
            [(until, taught["number"].n_unique(), taught.height, errors)], TRAINING, orient="row"
        ),
        "trained_shares": shares(usual, features),
    }


def _labelled(rows: pl.DataFrame, marks: pl.DataFrame) -> pl.DataFrame:
    """Those that a label covers, each with the latest such `label` and its `number`."""
    covering = (
        rows.lazy()
        .select(_KEY)
        .join(marks.lazy(), "station")
        .filter(pl.col("time") + TICK > pl.col("start"), pl.col("time") < pl.col("end"))
        .group_by(_KEY)
        .agg(pl.max("number"))
        .join(marks.lazy().select("label", "number").unique(), "number")
    )
    found = covering.select(*_KEY, "label", "number").collect(engine="streaming")
    return rows.join(found, _KEY, maintain_order="left")


def _at_most(rows: pl.DataFrame, count: int) -> pl.DataFrame:
    return rows.sample(count, seed=0) if rows.height > count else rows
