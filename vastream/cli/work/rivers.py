"""The work behind the `vastream rivers` commands on a stored stream."""

from vastream.cli.auditing import changed
from vastream.cli.options import Format, as_time
from vastream.cli.output import write, write_frame
from vastream.cli.terminal import show, show_fraction, tell
from vastream.core.config import login
from vastream.core.windows import parse_time
from vastream.engines.steps import open_engine
from vastream.sources.files.times import zone_named
from vastream.tasks.labels import standing, undo_label
from vastream.tasks.replay import replay
from vastream.tasks.rivers.cleaned import CLEANED
from vastream.tasks.rivers.faults import faults
from vastream.tasks.rivers.stored import all_cleaned, all_flags
from vastream.tasks.rivers.training import label_stations, train
from vastream.tasks.streams import open_stream


def write_cleaned(
    name: str, stations: list[str] | None, start: str | None, end: str | None, format: Format
) -> None:
    since, until = as_time("--start", start), as_time("--end", end)
    write(all_cleaned(open_stream(name, "rivers"), stations or None, since, until), CLEANED, format)


def write_faults(name: str, stations: list[str] | None, format: Format) -> None:
    found = faults(all_flags(open_stream(name, "rivers"), stations or ()))
    write_frame(found, format, "No reading is flagged.")


def label(
    name: str,
    status: str,
    stations: list[str],
    start: str,
    end: str,
    timezone: str,
    sensor: str | None,
    author: str | None,
) -> None:
    zone = zone_named(timezone)
    since, until = parse_time("--start", start, zone), parse_time("--end", end, zone)
    stream = open_stream(name, "rivers")
    added = label_stations(stream, stations, since, until, status, author or login(), sensor)
    tell(f"That is label {added.number}. Train on the labels with: vastream rivers retrain {name}")


def write_labels(name: str, undo: int | None, format: Format) -> None:
    stream = open_stream(name, "rivers")
    if undo is not None:
        undo_label(stream, undo)
        changed(name, undo)
    found = standing(stream).rename({"subject": "station"})
    write_frame(found, format, f'The stream "{name}" has no label.')


def retrain(name: str, until: str | None, engine: str | None) -> None:
    stream, runner = open_stream(name, "rivers"), open_engine(engine)
    version = replay(
        stream, {}, progress=show_fraction, engine=runner, given=train(stream, as_time("--until", until))
    )
    show(f"{version}\n")
    tell(f"Version {version} is ready. Make it live with: vastream streams promote {name} {version}")
