"""Notes that are pinned to a time in a stream, and perhaps to an event or a station."""

from datetime import datetime
from secrets import token_hex

from vastream.core.errors import InputError
from vastream.engines.cursor import Document
from vastream.engines.stream import Stream, now
from vastream.stores.register import Register, transaction

MAX_CHARACTERS, MAX_NOTES = 2_000, 10_000


class Note(Document):
    id: str
    time: datetime
    # The parameter of the address that selects what it is about, such as event, and its value. Or neither.
    about: str
    subject: str
    text: str
    author: str
    created: datetime


NOTES = Register("note", Note)


def add_note(
    stream: Stream, time: datetime, text: str, author: str, about: str = "", subject: str = ""
) -> Note:
    if not 0 < len(text := text.strip().encode(errors="replace").decode()) <= MAX_CHARACTERS:
        raise InputError(f"write the note first, in up to {MAX_CHARACTERS:,} characters.")
    note = Note(
        id=token_hex(8),
        time=time,
        about=about,
        subject=subject[:200],
        text=text,
        author=author,
        created=now(),
    )
    with transaction():
        if NOTES.count(_shelf(stream)) >= MAX_NOTES:
            raise InputError(f"this stream has {MAX_NOTES:,} notes, which is the limit. Remove some.")
        NOTES.put(_shelf(stream) + note.id, note)
    stream.announce()
    return note


def notes_of(stream: Stream) -> list[Note]:
    """Newest first."""
    return NOTES.all(_shelf(stream))[::-1]


def count_notes(stream: Stream) -> int:
    return NOTES.count(_shelf(stream))


def remove_note(stream: Stream, id: str, author: str | None) -> None:
    """With an `author`, it has to be theirs."""
    if (note := NOTES.get(_shelf(stream) + id)) and author not in (None, note.author):
        raise InputError(f"only {note.author} or an admin can remove this note.")
    NOTES.remove(_shelf(stream) + id)
    stream.announce()


def _shelf(stream: Stream) -> str:
    """A new stream of an old name has none of the old one's notes."""
    return f"{stream.name}/{stream.version(1).created.timestamp()}/"
