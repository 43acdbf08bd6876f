"""Keeps count of what a command reads, reports what was set aside, and sends it on."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from threading import Event

from vastream.cli.output import csv
from vastream.cli.terminal import progress, tell
from vastream.core.config import deployment
from vastream.core.errors import InputError
from vastream.core.records import REJECTED, Again, Batch
from vastream.engines.stream import WORKER, Stream
from vastream.tasks.streams import name_for
from vastream.tasks.workspace import workspace_module

_SHOWN = 5


class Intake:
    """Passes batches through. With `keep`, the records that were set aside are written there as CSV."""

    def __init__(
        self,
        batches: Iterable[Batch],
        keep: Path | None,
        files: Sequence[str] = (),
        advice: str = "Pass --rejected FILE to keep them.",
        again: Again | None = None,
    ) -> None:
        self.files, self.again, self._advice = files, again, advice
        self._batches, self._keep = batches, keep
        self.records = self.rejected = 0
        if keep and keep.exists() and any(Path(file).exists() and keep.samefile(file) for file in files):
            raise InputError("--rejected would overwrite this input. Name another file.", file=str(keep))
        if keep:
            keep.write_text(csv(REJECTED.to_frame()), encoding="utf-8")

    def saved_as(self, save: bool, stream: str | None, piped: str) -> str | None:
        """The stream that --save and --stream name, if any. `piped` is the default for standard input."""
        if stream is not None and not save:
            raise InputError("--stream names where --save stores. Add --save, or leave --stream out.")
        if save and stream is None:
            return piped if self.files[0] == "-" else name_for(self.files[0])
        return stream

    def __iter__(self) -> Iterator[Batch]:
        for batch in self._batches:
            for source, line, reason, _ in batch.rejected.head(max(_SHOWN - self.rejected, 0)).iter_rows():
                tell(f"Set aside: {source}, line {line}: {reason}")
            if self._keep:
                with self._keep.open("a", encoding="utf-8", newline="") as file:
                    file.write(csv(batch.rejected, header=False))
            self.records += batch.records.height
            self.rejected += batch.rejected.height
            progress(f"Read {self.records:,} records")
            yield batch
        if self.rejected:
            where = f"They are in {self._keep}." if self._keep else self._advice
            tell(f"{self.rejected:,} of {self.records + self.rejected:,} records were set aside. {where}")


def send(intake: Intake, stream: Stream) -> None:
    workspace_module("services.ingest").send(stream, intake, Event())
    log = deployment().form("log").replace("kafka", "Kafka")
    next_step = "Its worker has them." if stream.archive.held(WORKER) else "Analyse them with: vastream serve"
    tell(f'Sent {intake.records:,} records to the {log} log of stream "{stream.name}". {next_step}')
