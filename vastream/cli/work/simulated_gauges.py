"""The work behind `vastream rivers simulate`."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl

from vastream.cli.output import csv, json_lines
from vastream.core.errors import InputError
from vastream.sources.simulator.gauges import START, STATUS_TRUTH, GaugeSimulator

MAX_HOURS = 366 * 24
_STATUS_STRETCH = timedelta(hours=6)  # written at once, so that a long run needs no more memory


def simulate(
    stations: int,
    hours: float,
    seed: int,
    truth: Path | None,
    statuses: Path | None,
    station_list: Path | None,
) -> Iterator[pl.DataFrame]:
    """The files come before the readings, so they are whole for the next command in a pipe."""
    if not 0 <= hours <= MAX_HOURS:
        raise InputError(f"--hours cannot be {hours:g}. Give from 0 to {MAX_HOURS:,}.")
    files = [file.resolve() for file in (truth, statuses, station_list) if file]
    if len(set(files)) < len(files):
        raise InputError("--truth, --statuses and --station-list each need a file of their own.")
    simulator, end = GaugeSimulator(stations, seed), START + timedelta(hours=hours)
    if station_list:
        station_list.write_text(csv(simulator.stations()), encoding="utf-8")
    if truth:
        truth.write_text(json_lines(simulator.truth(START, end)), encoding="utf-8")
    if statuses:
        _write_statuses(simulator, end, statuses)
    return simulator.batches(START, end)


def _write_statuses(simulator: GaugeSimulator, end: datetime, path: Path) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write(csv(STATUS_TRUTH.to_frame()))
        since = START
        while since < end:
            file.write(csv(simulator.statuses(since, min(since + _STATUS_STRETCH, end)), header=False))
            since += _STATUS_STRETCH
