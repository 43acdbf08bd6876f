"""Finds the faults in files of gauge readings, with no store."""

from collections.abc import Iterable, Mapping

import polars as pl

from vastream.core.records import STATIONS, Batch
from vastream.engines.spool import Spool, in_portions
from vastream.rivers.checks import FLAGS, CheckState, check, settled
from vastream.rivers.habits import SERIES
from vastream.rivers.network import neighbours
from vastream.rivers.settings import RiverSettings

# Checking takes several hundred bytes a reading.
_PORTION = 500_000


def check_readings(
    readings: Iterable[Batch],
    stations: pl.DataFrame | None = None,
    changes: Mapping[str, object] | None = None,
) -> pl.DataFrame:
    """A row of `FLAGS` for each reading that fails a check, in time order. Readings may come in any order."""
    settings = RiverSettings().changed(changes or {}).check
    near = neighbours(STATIONS.to_frame() if stations is None else stations, settings.radius)
    flags, state = [FLAGS.to_frame()], CheckState()
    with Spool() as spool:
        for batch in readings:
            spool.add(batch.records.select(*SERIES, "time", "value"))
        for portion in in_portions(spool.drain(), _PORTION):
            found, state = check(portion, state, near, settings)
            flags.append(found)
    return settled(pl.concat(flags))
