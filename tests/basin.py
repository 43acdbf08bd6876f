"""A stream of simulated gauges for the tests of the Rivers page. Its last window has every status."""

from datetime import timedelta

import polars as pl

from vastream.core.records import Batch
from vastream.sources.simulator.gauges import START, GaugeSimulator
from vastream.tasks.rivers.saving import save_readings

END = START + timedelta(hours=36)
HOSTILE = "<img src=x onerror=alert(1)>=SUM(A1)"
SIMULATOR = GaugeSimulator(250, seed=4)


def store():
    named = pl.when(pl.int_range(pl.len()) == 0).then(pl.lit(HOSTILE)).otherwise("name")
    stations = SIMULATOR.stations().with_columns(name=named)
    save_readings("basin", map(Batch, SIMULATOR.batches(START, END)), stations, {"window": "2h"})
