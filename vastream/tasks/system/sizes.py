"""How much room each store takes on this machine's disk."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from vastream.core.config import deployment, home
from vastream.core.deployment import EMBEDDED, SERVERS
from vastream.stores.catalog import NAME, streams_folder
from vastream.stores.register import team_folder


@dataclass(frozen=True)
class Size:
    # log, hot, archive, series or copies, of a stream; table; query; workflows; team; or a server's name.
    store: str
    # The stream, table or query, if it is of one.
    name: str
    # None on a server whose files are not here.
    bytes: int | None


def sizes() -> list[Size]:
    where, found = deployment(), list[Size]()
    embedded = [role for role in SERVERS if where.form(role) == EMBEDDED]
    for folder in _named(streams := streams_folder(where)):
        found += [Size(role, folder.name, _bytes(*folder.glob(f"{role}.sqlite*"))) for role in embedded]
        found.append(Size("copies", folder.name, _bytes(folder / "tables")))
    for store, parent in (("table", "tables"), ("query", "queries")):
        found += [Size(store, each.name, _bytes(each)) for each in _named(home() / parent)]
    found += [Size("workflows", "", _bytes(streams / ".workflows")), Size("team", "", _bytes(team_folder()))]
    servers = [where.form(role) for role in SERVERS if role not in embedded]
    return [each for each in found if each.bytes] + [
        Size(each, "", _bytes(home() / "lab" / each) or None) for each in servers
    ]


def byte_size(count: float) -> str:
    """
    >>> byte_size(12), byte_size(999_999), byte_size(45_600_000_000)
    ('12 B', '1 MB', '45.6 GB')
    """
    for unit in ("B", "kB", "MB", "GB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1_000
    return f"{count:,.1f} TB"


def _named(parent: Path) -> list[Path]:
    return sorted(each for each in parent.glob("*/") if NAME.fullmatch(each.name))


def _bytes(*paths: Path) -> int:
    """Of files, and of all in folders. Any may vanish meanwhile."""
    total = 0
    for path in paths:
        within = (Path(folder, name) for folder, _, names in os.walk(path) for name in names)
        for file in within if path.is_dir() else [path]:
            with suppress(OSError):
                total += file.lstat().st_size
    return total
