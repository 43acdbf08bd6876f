"""Addresses of the dashboard that people share: saved under a name, or led by one screen for others."""

import re
from datetime import datetime

from vastream.core.errors import InputError
from vastream.engines.cursor import Document
from vastream.engines.stream import now
from vastream.stores.register import Register, transaction

MAX_VIEWS, MAX_NAME, KEPT_ROOMS = 500, 80, 1_000
# A path and a query, which can lead to no other site.
_ADDRESS = re.compile(r"/(?:[\w.-]+/)*[\w.-]*(?:\?[!-~]{0,100000})?", re.ASCII)
_ID = re.compile(r"[0-9a-f]{16,32}")


class View(Document):
    name: str
    address: str
    author: str
    saved: datetime


class Room(Document):
    address: str
    # The tab that leads, and its user.
    tab: str
    leader: str


VIEWS, _ROOMS = Register("view", View), Register("room", Room)


def save_view(name: str, address: str, author: str) -> None:
    """In place of any of that name."""
    if not 0 < len(name := " ".join(name.split())) <= MAX_NAME or not name.isprintable():
        raise InputError(f"give the view a name, of at most {MAX_NAME} characters.")
    with transaction():
        if not VIEWS.get(name) and VIEWS.count() >= MAX_VIEWS:
            raise InputError(f"{MAX_VIEWS} views are saved, which is the limit. Remove one first.")
        VIEWS.put(name, View(name=name, address=local_address(address), author=author, saved=now()))


def room(id: str) -> Room | None:
    return _ROOMS.get(id)


def lead(id: str, tab: str, leader: str, address: str, *, taking_over: bool) -> Room:
    """A tab that has lost the lead moves nobody."""
    if not (_ID.fullmatch(id) and _ID.fullmatch(tab)):
        raise InputError("this is no follow link.")
    with transaction():
        if (found := room(id)) and found.tab != tab and not taking_over:
            return found
        # Put anew, so that it is the unused ones that go.
        _ROOMS.remove(id)
        _ROOMS.put(id, led := Room(address=local_address(address), tab=tab, leader=leader))
        _ROOMS.trim(KEPT_ROOMS)
    return led


def local_address(address: str) -> str:
    if not _ADDRESS.fullmatch(address):
        raise InputError("this is no address of a page.")
    return address
