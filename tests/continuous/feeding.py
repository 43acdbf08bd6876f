"""Feeds changes to a continuous query, and asks DuckDB the same of the rows so far."""

import json
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from polars.testing import assert_frame_equal

import vastream
from tests.online.asking import duckdbs, stored
from tests.tables.stored import append
from vastream.core.config import home
from vastream.engines.local import LocalEngine
from vastream.sql.continuous.changes import DIFF, added, netted, taken_back
from vastream.sql.continuous.flow import Flow, Options
from vastream.sql.continuous.index import Run
from vastream.sql.continuous.planning import plan
from vastream.sql.continuous.saving import Saver, restored
from vastream.tables.table import open_table
from vastream.tasks.standing import queries

START = 1_700_000_000


def flow(query, frames, revised=(), engine=None, as_views=True, **options):
    schemas = {
        name: each.to_arrow(compat_level=pl.CompatLevel.oldest()).schema for name, each in frames.items()
    }
    return Flow(
        plan(query, schemas, revised, as_views=as_views), Options(**options), (engine or LocalEngine()).over
    )


def table(seed, count, keys=8):
    """With nulls in every column. The fractions are quarters, whose sums are exact in any order."""
    random = np.random.default_rng(seed)
    rows = pl.DataFrame(
        {
            "k": random.zipf(1.5, count) % keys,
            "j": random.integers(0, keys, count),
            "name": np.array(["a", "b", "c", ""])[random.integers(0, 4, count)],
            "x": (random.normal(0, 6, count) * 4).round() / 4,
            "n": random.integers(-5, 20, count),
            "t": pl.Series((START + np.sort(random.integers(0, 600, count)) * 60) * 10**6).cast(
                pl.Datetime("us", "UTC")
            ),
        }
    )
    return rows.select(
        pl.when(pl.Series(random.random(count) > 0.05)).then(it).alias(it) for it in rows.columns
    )


def batches(frames, steps, revised=(), seed=0):
    """The changes of each step, with the tables as they then are. A revised table also loses some."""
    random, now = np.random.default_rng(seed), {name: each.clear() for name, each in frames.items()}
    for step in range(steps):
        changes = {}
        for name, rows in frames.items():
            new = rows[len(rows) * step // steps : len(rows) * (step + 1) // steps]
            is_lost = pl.Series(random.random(len(now[name])) < 0.3 * (name in revised))
            changes[name] = pl.concat([taken_back(added(now[name].filter(is_lost))), added(new)])
            now[name] = pl.concat([now[name].filter(~is_lost), new])
        yield changes, dict(now)


def assert_adds_up(changes, query, frames):
    found, expected = (
        netted(pl.concat(changes)),
        duckdbs(query, {name: it.to_arrow() for name, it in frames.items()}),
    )
    assert found.dtypes[:-1] == expected.dtypes
    assert (found[DIFF] > 0).all()
    ours = [row[:-1] for row in found.rows() for _ in range(row[-1])]
    ours, theirs = Counter(map(_rounded, ours)), Counter(map(_rounded, expected.rows()))
    assert ours == theirs, (query, [*(ours - theirs)][:5], [*(theirs - ours)][:5])


def _rounded(row):
    return tuple(f"{it + 0.0:.7g}" if isinstance(it, float) else it for it in row)


def from_disk(state):
    """As another process finds it: the files are moved, so that none is known."""
    with TemporaryDirectory() as folder:
        saved = json.dumps(Saver(Path(folder, "written")).saved(state))
        Path(folder, "written").mkdir(exist_ok=True)
        found = restored(json.loads(saved), Path(folder, "written").rename(Path(folder, "read")))
    for run in [it for file, it in Run._saved.items() if file.is_relative_to(folder)]:
        run.file = None
    return found


def assert_follows(query, frames, steps=4, revised=(), oracle=None, restarts=(), **options):
    running, given = flow(query, frames, revised, **options), []
    for step, (changes, now) in enumerate(batches(frames, steps, revised)):
        if step in restarts:
            state, running = from_disk(running.state), flow(query, frames, revised, **options)
            running.state = state
        given.append(running.step(changes))
        assert_adds_up(given, oracle or query, now)
    return running


def grow(name, seed, rows=300):
    folder, more = home() / "tables" / name, table(seed, rows).to_arrow(compat_level=pl.CompatLevel.oldest())
    return append(found, more) if (found := open_table(folder)) else stored(folder, more)


def assert_is_current(name, query):
    assert_frame_equal(queries.answer_of(name), vastream.sql(query).exact(), check_row_order=False)
