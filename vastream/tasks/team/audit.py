"""Who changed what, and when."""

import logging
from datetime import datetime
from secrets import token_hex

import polars as pl

from vastream.core.config import login
from vastream.core.errors import Unwritable
from vastream.core.records import TIME
from vastream.engines.cursor import Document
from vastream.engines.stream import now
from vastream.sources.files.block import printable
from vastream.stores.register import Register, transaction

KEPT = 100_000
TERMINAL = "command line"
_CHARACTERS = 300

logger = logging.getLogger(__name__)


class Change(Document):
    time: datetime
    who: str
    action: str
    subject: str
    # done, or why not.
    outcome: str
    # The client's address, or `TERMINAL`.
    origin: str


_CHANGES = Register("audit", Change)
# Apart, so that a stranger's tries cannot push the real changes off the record.
_REFUSALS = Register("refusal", Change)


def record(
    action: str, subject: str = "", *, who: str = "", outcome: str = "done", origin: str = TERMINAL
) -> None:
    said = {"who": who or login(), "action": action, "subject": subject, "outcome": outcome, "origin": origin}
    change = Change(time=now(), **{name: printable(each, _CHARACTERS) for name, each in said.items()})
    register = _CHANGES if outcome == "done" else _REFUSALS
    line, about = f"{change.who}: {action} {change.subject}: {change.outcome}", {"who": change.who}
    try:
        with transaction():
            register.put(token_hex(8), change)
            if register.changes() % 1_000 == 0:
                register.trim(KEPT)
    except Unwritable as error:
        # The change is made, and may be the very backup that a full disk calls for.
        logger.warning('The audit trail lacks "%s": %s', line, error, extra=about)
    else:
        logger.info("%s", line, extra=about)


def trail(last: int = KEPT) -> pl.DataFrame:
    """Newest first."""
    rows = [dict(each) for register in (_CHANGES, _REFUSALS) for each in register.last(last)]
    schema = dict.fromkeys(Change.model_fields, pl.String) | {"time": TIME}
    return pl.DataFrame(rows, schema).sort("time", descending=True).head(last)


def news() -> int:
    return _CHANGES.changes() + _REFUSALS.changes()
