"""From what matches at each look to the beginnings and ends of episodes. The watch and previews share it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

# The key of each episode that goes on, with the time since which it has not matched, if any.
Track = dict[str, datetime | None]


class Match(NamedTuple):
    subject: str
    title: str
    # Of the view that shows why.
    path: str
    # An event's latitude and longitude.
    place: tuple[float, float] | None = None


@dataclass(frozen=True)
class Look:
    """What matched from one time to another, by the key of its episode."""

    start: datetime
    end: datetime
    matches: Mapping[str, Match]


class Turn(NamedTuple):
    """An episode begins, with a match, or ends."""

    key: str
    time: datetime
    match: Match | None


def turns(track: Track, look: Look, calm: timedelta) -> Iterator[Turn]:
    """Brings the track up to date. Only a look ends an episode, so one outlasts a gap in the records."""
    for key in [each for each in track if each not in look.matches]:
        since = track[key] = track[key] or look.start
        if look.end - since >= calm:
            del track[key]
            yield Turn(key, since, None)
    for key, match in look.matches.items():
        if key not in track:
            yield Turn(key, look.start, match)
        track[key] = None
