"""The work behind `vastream streams`."""

from collections.abc import Mapping

import polars as pl
import typer

from vastream.cli.options import Format, as_time
from vastream.cli.output import write, write_frame
from vastream.cli.terminal import show, show_fraction, tell
from vastream.core.config import deployment, login
from vastream.core.errors import InputError
from vastream.core.records import REJECTED, TIME
from vastream.core.settings import Settings
from vastream.engines import ageing
from vastream.engines.steps import open_engine
from vastream.stores.protocols import DAWN, DUSK
from vastream.tasks import refine
from vastream.tasks.history import portions, results
from vastream.tasks.status import metrics, rejected, status
from vastream.tasks.streams import create_stream, delete_stream, list_streams, open_stream
from vastream.tasks.workflows.catalog import playbook
from vastream.tasks.workflows.evidence import DECISIONS, decision_table, weigh_whole
from vastream.tasks.workspace import load_pipeline

_STREAMS = pl.Schema(
    {
        "stream": pl.String(),
        "pipeline": pl.String(),
        **dict.fromkeys(("version", "records", "late", "rejected"), pl.Int64()),
        "first": TIME,
        "last": TIME,
        "error": pl.String(),
    }
)
_VERSIONS = pl.Schema(
    {
        "version": pl.Int64(),
        "state": pl.String(),
        **dict.fromkeys(("created", "start", "end"), TIME),
        "settings": pl.List(pl.String),
    }
)


def write_streams(format: Format) -> None:
    rows = [
        {"stream": stream.name, "pipeline": stream.pipeline.name, **vars(status(stream))}
        for stream in map(open_stream, list_streams(awaiting=True))
    ]
    write_frame(
        pl.DataFrame(rows, _STREAMS),
        format,
        "There is no stream yet. Make one with: vastream events detect FILE --save",
    )


def create(name: str, pipeline: str, changes: Mapping[str, str]) -> None:
    create_stream(name, pipeline, changes)
    where = deployment()
    topic = f" Its topic is {where.namespace}.{name} at {where.kafka.address}." * (
        where.form("log") == "kafka"
    )
    tell(f'The stream "{name}" is ready for records.{topic}')


def write_metrics(name: str, format: Format) -> None:
    rows = metrics(open_stream(name))
    write_frame(rows, format, f'No worker has taken records into the stream "{name}" lately.')


def age(name: str) -> None:
    ageing.age(stream := open_stream(name), deployment().retention, tidy=True)
    first = stream.cursor().first
    tell(
        f'The stream "{name}" has '
        + (f"records from {first:%Y-%m-%d %H:%M} UTC on." if first else "no records.")
    )


def write_settings(pipeline: str, format: Format) -> None:
    table = load_pipeline(pipeline).settings.table()
    write_frame(table, format)


def write_rejected(name: str, format: Format) -> None:
    if not write([rejected(open_stream(name))], REJECTED, format, clip=True):
        tell(f'The stream "{name}" has set nothing aside.')


def write_versions(name: str, format: Format) -> None:
    stream = open_stream(name)
    rows = [
        {**vars(each), "version": each.number, "settings": _changes(stream.pipeline.settings, each.settings)}
        for each in refine.versions(stream)
    ]
    write_frame(pl.DataFrame(rows, _VERSIONS), format)


def replay(
    name: str, changes: Mapping[str, str], start: str | None, end: str | None, engine: str | None
) -> None:
    since, until = as_time("--start", start), as_time("--end", end)
    version = refine.replay(open_stream(name), changes, since, until, show_fraction, open_engine(engine))
    show(f"{version}\n")
    tell(f"Version {version} is ready. Make it live with: vastream streams promote {name} {version}")


def promote(name: str, version: int, why: str, even_if_worse: bool, engine: str | None) -> None:
    stream = open_stream(name)
    refine.require_ready(stream, version)
    found = weigh_whole(stream, playbook(stream.pipeline.name), version)
    tell("\n".join(found.lines()))
    if found.verdict == "worse" and not even_if_worse:
        raise InputError(f"version {version} is not promoted. Pass --even-if-worse if you want it anyway.")
    decision = refine.Decision(kind="promotion", who=login(), why=why, evidence=found.model_dump(mode="json"))
    refine.promote(
        stream, version, show_fraction, open_engine(engine), expected=found.against, decision=decision
    )
    tell(f"Version {version} is live.")


def rollback(name: str, why: str, engine: str | None) -> None:
    decision = refine.Decision(kind="rollback", who=login(), why=why)
    version = refine.rollback(open_stream(name), show_fraction, open_engine(engine), decision=decision)
    tell(f"Version {version} is live again.")


def write_decisions(name: str, format: Format) -> None:
    if not write([decision_table(open_stream(name))], DECISIONS, format, clip=True):
        tell(f'The stream "{name}" still has its first version.')


def write_results(name: str, table: str, format: Format) -> None:
    stream = open_stream(name)
    version = stream.live()
    schema = results(stream, version, table, DAWN, DAWN).schema
    write(portions(stream, version, table, DAWN, DUSK), schema, format, clip=True)


def discard(name: str, version: int) -> None:
    refine.discard(open_stream(name), version)
    tell(f"Version {version} is discarded.")


def delete(name: str, sure: bool) -> None:
    records = open_stream(name).cursor().records
    if not sure:
        typer.confirm(f'Delete "{name}", with its {records:,} records and any labels?', abort=True, err=True)
    delete_stream(name)
    tell(f'The stream "{name}" is deleted.')


def _changes(defaults: Settings, settings: Settings) -> list[str]:
    """As --set takes them."""
    changed = settings.table().join(defaults.table(), ["key", "value"], "anti", maintain_order="left")
    return [f"{key}={value}" for key, value in changed.select("key", "value").iter_rows()]
