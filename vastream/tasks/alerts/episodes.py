"""Episodes: each is one subject of one rule, from its first match until it has been calm for a while."""

from datetime import datetime
from functools import lru_cache
from pathlib import Path
from urllib.parse import urlsplit

import polars as pl

from vastream.core.config import home
from vastream.core.records import TIME
from vastream.engines.cursor import Document
from vastream.stores.register import Register

KEPT_ENDED = 5_000


class Episode(Document):
    id: str
    rule: str
    # Empty for a standing query's.
    stream: str
    # An event's id, a station, a feed's name, or the key of a row.
    subject: str
    title: str
    # To the view that shows why.
    link: str
    # In the time of the records. `fired` is when it was noticed.
    began: datetime
    fired: datetime
    ended: datetime | None = None
    acknowledged: datetime | None = None
    acknowledged_by: str = ""
    # Empty if it ended by itself.
    resolved_by: str = ""
    # Its rule was muted when it began, so nothing is sent of it.
    muted: bool = False

    @property
    def path(self) -> str:
        """Its link within the dashboard, wherever that is served now."""
        return urlsplit(self.link)._replace(scheme="", netloc="").geturl()

    @property
    def state(self) -> str:
        return "resolved" if self.ended else "acknowledged" if self.acknowledged else "firing"


OPEN, ENDED = Register("open episode", Episode), Register("ended episode", Episode)


def episodes() -> list[Episode]:
    """The open ones and the kept ended ones, newest first."""
    return list(_sorted(home(), news()))


def news() -> int:
    """Changes when any episode does."""
    return OPEN.changes() + ENDED.changes()


def undelivered() -> int:
    """How many notices wait for their channels."""
    return Register("notice", Document).count()


def table(found: list[Episode]) -> pl.DataFrame:
    times = dict.fromkeys(("began", "fired", "ended", "acknowledged"), TIME)
    schema = dict.fromkeys(["state", *Episode.model_fields], pl.String) | times | {"muted": pl.Boolean}
    return pl.DataFrame([vars(each) | {"state": each.state} for each in found], schema)


@lru_cache(maxsize=1)
def _sorted(_: Path, __: int) -> list[Episode]:
    # One that ends between the two readings is in both.
    found = {each.id: each for register in (OPEN, ENDED) for each in register.all()}
    return sorted(found.values(), key=lambda each: (each.fired, each.began), reverse=True)
