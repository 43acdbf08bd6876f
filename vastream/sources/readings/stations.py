"""Reads a list of stations."""

from pathlib import Path

import polars as pl

from vastream.core.records import STATIONS
from vastream.sources.files.table import read_table


def read_stations(file: str | Path) -> pl.DataFrame:
    blocks = [block.read(STATIONS.names()) for block in read_table(file)]
    return pl.concat(blocks).select(STATIONS.names()).cast(STATIONS)
