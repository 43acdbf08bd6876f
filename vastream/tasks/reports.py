"""Keeps the reports of workflow runs in their streams' archives, a part for each task."""

from collections.abc import Sequence
from datetime import datetime

import polars as pl

from vastream.core.errors import InputError
from vastream.engines.cursor import Document
from vastream.engines.stream import Stream, now
from vastream.reports.page import Html, cell_text, document

# The part that is written last, and comes first.
HEAD = "head"


class Part(Document):
    """Its HTML is the archive's table of the same key."""

    title: str
    order: int
    created: datetime


def put_part(stream: Stream, report: str, name: str, order: int, title: str, html: Html) -> None:
    """In place of any of that name, so that a task may be repeated."""
    key = f"report/{report}/{name}"
    stream.archive.put_table(key, pl.DataFrame({"html": [str(html)]}))
    stream.archive.write(key, Part(title=title, order=order, created=now()).model_dump_json())


def report(stream: Stream, key: str) -> str:
    """As one HTML document."""
    found = {
        name: Part.model_validate_json(each)
        for name, each in stream.archive.documents(f"report/{key}/").items()
    }
    if (head := found.get(f"report/{key}/{HEAD}")) is None:
        raise InputError(
            f'stream "{stream.name}" has no such report. It may be older than retention.reports.'
        )
    names = sorted(found, key=lambda name: found[name].order)
    return document(head.title, (Html(stream.archive.table(name).item()) for name in names))


def unquote(stream: Stream, texts: Sequence[str]) -> None:
    """Take the texts of deleted posts out of the cells of every report."""
    cells = [str(Html(">{}</td>").format(cell_text(each))) for each in texts]
    for key in stream.archive.documents("report/"):
        part = stream.archive.table(key)
        if not (rest := part.select(pl.col("html").str.replace_many(cells, [">(deleted)</td>"]))).equals(
            part
        ):
            stream.archive.put_table(key, rest)


def report_address(stream: Stream, key: str) -> str:
    """On the dashboard."""
    return f"/reports/{stream.name}/{key}.html"


def expire_reports(stream: Stream, before: datetime, kept: set[str]) -> int:
    """Forget the reports that were begun before a time, with their scores, and tell how many."""
    parts = stream.archive.documents("report/")
    old = {
        key.split("/")[1] for key, each in parts.items() if Part.model_validate_json(each).created < before
    }
    for key in sorted(old - kept):
        # Scores first: what is left by a crash is found by the parts.
        for name in [
            *stream.archive.documents(f"evidence/{key}/"),
            *stream.archive.documents(f"report/{key}/"),
        ]:
            stream.archive.remove(name)
    return len(old - kept)
