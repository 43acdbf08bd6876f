"""Pages of rows in time order.

A token names the last row that was given, not how many were. So rows that come or go meanwhile shift nothing.
"""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated, Any, Generic, Self, TypeVar

import polars as pl
from pydantic import AfterValidator, AwareDatetime, BaseModel, Field

from services.api.shapes import Asked, StreamPath, about, rows
from vastream.core.errors import InputError
from vastream.stores.protocols import DAWN, DUSK
from vastream.tasks.browsing import Span

T = TypeVar("T")

USUAL_ROWS, MAX_ROWS = 100, 10_000
_KEY = "_key"

# A time in a token, which a client may have altered.
Instant = Annotated[AwareDatetime, Field(ge=DAWN, le=DUSK), AfterValidator(lambda it: it.astimezone(UTC))]


class Token(BaseModel):
    """A place to go on from, as text that clients need not understand."""

    def text(self) -> str:
        return urlsafe_b64encode(self.model_dump_json().encode()).decode().rstrip("=")

    @classmethod
    def read(cls, text: str, name: str = "page") -> Self:
        try:
            return cls.model_validate_json(urlsafe_b64decode(text + "=="))
        except ValueError:
            raise InputError(f"{name} is not one that this route gave. Leave it out to begin anew.") from None


class After(Token):
    time: Instant
    # Tells the rows of one time apart.
    key: str
    # So that a promotion between two pages does not mix two versions.
    version: int | None = Field(None, ge=1, le=10**9)


class Page(BaseModel, Generic[T]):
    items: list[T]
    next: str | None = Field(description="The `page` that follows, or null after the last.")


class Paged(Asked):
    limit: int = about("The most items in a page.", default=USUAL_ROWS, ge=1, le=MAX_ROWS)
    page: str = about("The `next` of the page before.", default="")

    def after(self) -> After | None:
        return After.read(self.page) if self.page else None

    def span(self, path: StreamPath) -> Span:
        """What is left of the range that was asked for."""
        after, (version, start, end) = self.after(), map(vars(self).get, ("version", "start", "end"))
        span = path.span(after.version if after else version, start, end)
        return replace(span, start=max(span.start, after.time)) if after else span

    def cut(
        self, span: Span, frames: Iterable[pl.DataFrame], key: Sequence[str], time: str = "time"
    ) -> dict[str, Any]:
        """A `Page` of the first rows. The frames are in time order, and no two share a time."""
        after, parts, count = self.after(), [], 0
        for frame in frames:
            parts.append(_first(frame, time, key, after, self.limit + 1 - count))
            if (count := count + parts[-1].height) > self.limit:
                page = pl.concat(parts).head(self.limit)
                last = After(time=page[time][-1], key=page[_KEY][-1], version=span.version)
                return {"items": rows(page.drop(_KEY)), "next": last.text()}
        return {"items": rows(pl.concat(parts).drop(_KEY)) if parts else [], "next": None}

    def newest(self, items: Iterable[T], place: Callable[[T], tuple[datetime, str]]) -> dict[str, Any]:
        """A `Page` of a short list, newest first."""
        after = self.after()
        left = [each for each in items if not after or place(each) < (after.time, after.key)]
        page = sorted(left, key=place, reverse=True)[: self.limit]
        if len(left) <= self.limit:
            return {"items": page, "next": None}
        time, key = place(page[-1])
        return {"items": page, "next": After(time=time, key=key, version=None).text()}


def _first(
    frame: pl.DataFrame, time: str, key: Sequence[str], after: After | None, count: int
) -> pl.DataFrame:
    """So many rows after a place, by time and then key."""
    passed = int((frame[time] <= after.time).sum()) if after else 0
    if passed + count < frame.height:
        frame = frame.filter(pl.col(time) <= frame[time][passed + count])
    # As JSON, any columns make one text, in which null differs from every value.
    named = (pl.col(name).cast(pl.String).alias(str(at)) for at, name in enumerate(key))
    frame = frame.with_columns(pl.struct(*named).struct.json_encode().alias(_KEY))
    if after:
        is_tied = pl.col(time) == after.time
        frame = frame.filter((pl.col(time) > after.time) | (is_tied & (pl.col(_KEY) > after.key)))
    return frame.sort(time, _KEY).head(count)
