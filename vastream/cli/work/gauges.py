"""The work behind `vastream rivers check`, `classify` and `send`."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from vastream.cli.auditing import changed
from vastream.cli.options import Format
from vastream.cli.output import write, write_frame
from vastream.cli.terminal import show_fraction, tell
from vastream.cli.work.intake import Intake, send
from vastream.engines.steps import open_engine
from vastream.rivers.network import given_stations
from vastream.sources.readings import read_stations
from vastream.tasks.rivers import files, saving, stored
from vastream.tasks.streams import Stream, create_stream


@dataclass(frozen=True)
class Analysis:
    readings: Intake
    stations: Path | None
    changes: Mapping[str, str]
    engine: str | None
    save: bool
    stream: str | None

    def write_flags(self, format: Format) -> None:
        if stream := self._saved():
            flags, total = stored.all_flags(stream), stream.cursor().records
        else:
            flags = files.check_readings(
                self.readings, self._stations(), self.changes, open_engine(self.engine)
            )
            total = self.readings.records
        write_frame(flags, format)
        tell(f"{flags.height:,} of {total:,} readings are flagged.")

    def write_statuses(self, model: str, format: Format) -> None:
        if stream := self._saved():
            found = files.classified(stored.all_statuses(stream), stream.settings(), self.changes, model)
        else:
            engine = open_engine(self.engine)
            found = files.classify_readings(self.readings, self._stations(), self.changes, engine, model)
        if not write([found], files.CLASSIFIED, format):
            tell("There are no readings.")
        elif model == "logistic" and not (stream and "weights" in stream.given()):
            tell("These statuses come from rules. To train a model, --save the readings and label some.")

    def _stations(self) -> pl.DataFrame | None:
        return read_stations(self.stations) if self.stations else None

    def _saved(self) -> Stream | None:
        if (name := self.readings.saved_as(self.save, self.stream, "rivers")) is None:
            return None
        engine = open_engine(self.engine)
        stream = saving.save_readings(
            name, self.readings, self._stations(), self.changes, engine, show_fraction, tell
        )
        changed(name)
        tell(
            f'The stream "{name}" now has {stream.cursor().records:,} readings. See them with: vastream serve'
        )
        return stream


def send_readings(readings: Intake, name: str, stations: Path | None, changes: Mapping[str, str]) -> None:
    given = given_stations(read_stations(stations) if stations else None)
    send(readings, create_stream(name, "rivers", changes, given))
