"""What people say is true of some subjects of a stream, such as stations, over a range of time."""

from collections.abc import Collection
from datetime import datetime
from uuid import uuid4

import polars as pl

from vastream.core.errors import InputError
from vastream.core.records import TIME
from vastream.engines.cursor import Document
from vastream.engines.stream import Stream, now

MAX_AUTHOR_CHARACTERS = 100
LABELS = pl.Schema(
    {
        "number": pl.Int64(),
        "subject": pl.String(),
        "start": TIME,
        "end": TIME,
        "label": pl.String(),
        "sensor": pl.String(),
        "author": pl.String(),
        "created": TIME,
    }
)


class Label(Document):
    number: int
    subjects: tuple[str, ...]
    # Without the end.
    start: datetime
    end: datetime
    label: str
    author: str
    created: datetime
    undone: bool = False
    # Where the subjects stand for something else, as posts do for an event: its id, and words for people.
    about: str = ""
    title: str = ""
    # Where it is said of one part of each subject.
    sensor: str | None = None


def signed(what: str, author: str) -> str:
    if not 0 < len(author := author.strip()) <= MAX_AUTHOR_CHARACTERS:
        raise InputError(f"{what} needs its author. Give a name of up to {MAX_AUTHOR_CHARACTERS} characters.")
    return author


def add_label(
    stream: Stream,
    subjects: Collection[str],
    start: datetime,
    end: datetime,
    label: str,
    author: str,
    about: str = "",
    title: str = "",
    sensor: str | None = None,
) -> Label:
    if end <= start:
        raise InputError("a label must end after it starts.")
    draft = Label(
        number=0,
        subjects=tuple(sorted(subjects)),
        start=start,
        end=end,
        label=label,
        author=signed("a label", author),
        created=now(),
        about=about,
        title=title,
        sensor=sensor,
    )
    added = stream.add("label", lambda number: draft.but(number=number))
    _announce(stream)
    return added


def undo_label(stream: Stream, number: int, *, undone: bool = True) -> None:
    """Take a label back, or restore it. It stays in the archive."""
    if stream.archive.document(f"label/{number}") is None:
        raise InputError(f'stream "{stream.name}" has no label {number}.')
    stream.write(f"label/{number}", stream.read(f"label/{number}", Label).but(undone=undone))
    _announce(stream)


def labels(stream: Stream) -> list[Label]:
    """Oldest first, the undone ones too."""
    return sorted(stream.all("label", Label), key=lambda each: each.number)


def in_force(stream: Stream) -> list[Label]:
    return [each for each in labels(stream) if not each.undone]


def standing(stream: Stream) -> pl.DataFrame:
    """A row of `LABELS` for each subject of each label in force. Where two overlap, the later holds."""
    rows = [{**dict(each), "subject": list(each.subjects)} for each in in_force(stream)]
    found = pl.DataFrame(rows, {**LABELS, "subject": pl.List(pl.String)})
    return found.explode("subject").drop_nulls("subject")


def labelled(stream: Stream) -> str | None:
    """Differs once any label has changed."""
    return stream.archive.document("labelled")


def _announce(stream: Stream) -> None:
    """Pages watch this one document, not every label."""
    stream.archive.write("labelled", f'"{uuid4().hex}"')
    stream.announce()
