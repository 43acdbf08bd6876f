"""Which standing queries there are. It imports nothing heavy, since every list of tables asks."""

import re
from pathlib import Path

from vastream.core.config import home
from vastream.core.errors import InputError

ASKED = "query.json"
# A query's answer is the table of this and its name.
ANSWERS = "query."
_NAME = re.compile(r"[a-z][a-z0-9_]{0,63}")


def query_names() -> list[str]:
    return sorted(each.parent.name for each in (home() / "queries").glob(f"*/{ASKED}"))


def folder_of(name: str) -> Path:
    if not _NAME.fullmatch(name.lower()):
        raise InputError(
            f'"{name[:80]}" cannot name a query. Use up to 64 letters, digits and _, and start with a letter.'
        )
    return home() / "queries" / name.lower()
