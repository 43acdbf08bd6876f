"""The work behind `vastream lab`, `doctor` and `migrate`."""

from collections.abc import Iterable, Iterator, Sequence

import polars as pl
import typer

from vastream.cli.auditing import changed
from vastream.cli.options import Format
from vastream.cli.output import write
from vastream.cli.terminal import progress, tell
from vastream.core.config import deployment
from vastream.core.deployment import SERVERS
from vastream.tasks import health, lab
from vastream.tasks.migrate import Migrated, migrate

_TEXT, _COUNT = pl.String(), pl.Int64()
_STATUS = pl.Schema(
    {"service": _TEXT, "ready": pl.Boolean(), "address": _TEXT, "pid": _COUNT, "detail": _TEXT}
)
_FINDINGS = pl.Schema(dict.fromkeys(("check", "state", "detail"), _TEXT))
_MIGRATED = pl.Schema(
    {"stream": _TEXT, "outcome": _TEXT, **dict.fromkeys(("records", "versions", "windows"), _COUNT)}
)


def up(spark_workers: int | None, airflow: bool) -> None:
    lab.up(tell, spark_workers, with_airflow=airflow)
    write_status(Format.table)
    _advise()


def airflow_up() -> None:
    lab.airflow_up(tell)
    tell("Workflows now run there. Stop it with: vastream lab down")


def write_status(format: Format) -> None:
    _write(lab.status(), _STATUS, format)


def down() -> None:
    lab.down(tell)


def prepare(new: bool) -> None:
    lab.prepare(tell, list(SERVERS.values()) if new else [])
    tell("The servers are ready.")


def write_findings(format: Format) -> None:
    findings = list(health.doctor())
    _write(findings, _FINDINGS, format)
    if failed := [each.check for each in findings if each.state == "failed"]:
        tell(f"To mend: {', '.join(dict.fromkeys(failed))}.")
        raise typer.Exit(1)
    lacking = any(each.state == "missing" for each in findings)
    tell("All is well." + " What is missing is not needed as things are configured." * lacking)


def write_migrated(names: Sequence[str], format: Format) -> None:
    def migrated() -> Iterator[Migrated]:
        for each in migrate(names, progress):
            if each.outcome == "copied":
                changed(each.stream)
            yield each

    if _write(migrated(), _MIGRATED, format):
        _advise()
    else:
        tell("This home has no embedded stream to copy.")


def _write(rows: Iterable[object], schema: pl.Schema, format: Format) -> int:
    return write((pl.DataFrame([vars(each)], schema) for each in rows), schema, format)


def _advise() -> None:
    if not deployment().servers_in_use():
        tell('To use the lab: export VASTREAM_PROFILE=lab, or put profile = "lab" into vastream.toml.')
