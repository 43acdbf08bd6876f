"""What the tests of rivers share: made-up readings, and the pipeline's answers for them."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from vastream.core.records import READINGS, STATIONS
from vastream.engines.spool import by_window
from vastream.engines.steps import open_engine, run_steps
from vastream.rivers.checks import settled
from vastream.rivers.habits import SERIES
from vastream.sources.simulator.gauges import START, TICK
from vastream.tasks.history import results
from vastream.tasks.moments import moment_at
from vastream.tasks.status import status
from vastream.tasks.workspace import load_pipeline

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
AT = 150
# A usual level, and the sensor's step.
USUAL = {"water_temperature": (12, 0.01), "conductance": (400, 0.1), "ph": (8, 0.01), "oxygen": (9, 0.01)}
USUAL |= {"depth": (1, 0.001), "turbidity": (20, 0.1), "chlorophyll": (5, 0.01)}

# Any warning would reach the user's terminal.
quietly = pytest.mark.filterwarnings("error")


def calm(attribute, count=300):
    level, step = USUAL[attribute]
    noise = np.random.default_rng(len(attribute)).normal(size=count)
    return level + step * (20 * np.sin(np.arange(count) / 96 * 2 * np.pi) + noise).round()


def changed(attribute, by, start=AT, end=None, count=300):
    values = calm(attribute, count)
    values[start:end] += by
    return values


def at(tick):
    return START + tick * TICK


def readings(station="A", every=TICK, start=START, **series):
    """NaN stands for no reading."""
    frames = [
        pl.DataFrame(
            {"time": [start + every * n for n in range(len(values))], "value": np.array(values, float)}
        ).with_columns(station=pl.lit(station), attribute=pl.lit(name), source_column=pl.lit(name))
        for name, values in series.items()
    ]
    return pl.concat([READINGS.to_frame(), pl.concat(frames).drop_nans()], how="diagonal")


def listed(*rows):
    """A station list from each one's id, latitude and downstream neighbour."""
    rows = [(name, None, lat, lat and -100.0, downstream) for name, lat, downstream in rows]
    return pl.DataFrame(rows, STATIONS, orient="row")


def steps(*frames, given=None, partitions=None, engine=None, **changes):
    pipeline = load_pipeline("rivers")
    settings = pipeline.settings.changed({"window": "2d", **changes})
    windows = by_window([pl.concat(frames)], settings.window)
    return run_steps(pipeline, settings, engine or open_engine(partitions=partitions), windows, given=given)


def analysed(*frames, **options):
    """Each table over all windows."""
    found = [tables for _, tables, _ in steps(*frames, **options)]
    return {name: pl.concat(each[name] for each in found) for name in found[0]}


def assert_alike(one, other):
    """Whatever the windows, and up to rounding."""

    def plain(tables, name):
        rows = tables[name].drop("window_start", "window_end")
        rows = settled(rows) if name == "flags" else rows
        return rows.sort("time", *(column for column in SERIES if column in rows.columns))

    for name in ("readings", "flags", "fills"):
        assert_frame_equal(plain(one, name), plain(other, name))
    assert_frame_equal(plain(one, "statuses"), plain(other, "statuses"), abs_tol=0.025)


def stored(stream, version=None):
    names = [*stream.pipeline.results, *stream.pipeline.series]
    return {name: results(stream, version or stream.live(), name) for name in names}


def moment(stream, time=None, version=None):
    """By default the live version's newest window."""
    now = status(stream)
    return moment_at(stream.name, now.edition, version or now.version, time or now.last)
