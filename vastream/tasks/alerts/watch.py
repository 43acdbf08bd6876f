"""Follows a rule. Its place, its episodes and its notices change together, so a kill repeats nothing."""

from collections.abc import Iterable
from datetime import datetime
from itertools import islice
from secrets import token_hex

from pydantic import Field

from vastream.core.config import dashboard_url
from vastream.core.errors import InputError
from vastream.engines.cursor import Document
from vastream.engines.stream import now
from vastream.sources.files.block import printable
from vastream.stores.protocols import DAWN
from vastream.stores.register import Register, transaction
from vastream.tasks.alerts import frames, outbox
from vastream.tasks.alerts.episodes import ENDED, KEPT_ENDED, OPEN, Episode
from vastream.tasks.alerts.fold import Track, Turn, turns
from vastream.tasks.alerts.looks import PIPELINES, looks, stream_of
from vastream.tasks.alerts.rule import RULES, Rule
from vastream.tasks.cameras import CAMERAS
from vastream.tasks.feeds.listing import FEEDS
from vastream.tasks.history import windows

# A rule that is far behind catches up in several steps.
_LOOKS_AT_ONCE, _TURNS_AT_ONCE = 200, 10_000


class Watch(Document):
    # How far it has looked.
    place: datetime = DAWN
    # When its stream was made. Another of the same name is read from its beginning.
    origin: datetime = DAWN


class Subjects(Document):
    track: Track = Field(default_factory=dict)
    # The id of each one's episode, which may have been resolved by hand.
    episodes: dict[str, str] = Field(default_factory=dict)


WATCHES, _SUBJECTS = Register("watch", Watch), Register("subjects", Subjects)


def starting(rule: Rule) -> Watch:
    """At the newest analysed window, if there is one."""
    if rule.kind not in PIPELINES:
        return Watch(place=rule.added)
    stream = stream_of(rule)
    newest = windows(stream, stream.live(), last=1)
    return Watch(place=newest[0].start if newest else DAWN, origin=_origin(rule))


def step(rule: Rule) -> bool:
    """Takes in what is new, and tells whether there may be more."""
    if (before := WATCHES.get(rule.name)) is None:
        return False
    origin, found = _origin(rule), list[Turn]()
    place, subjects, track = before.place if origin == before.origin else DAWN, None, Track()
    for look in islice(looks(rule, place), _LOOKS_AT_ONCE):
        if subjects is None:
            track |= (subjects := _SUBJECTS.get(rule.name) or Subjects()).track
        found += turns(track, look, rule.calm)
        place = look.end
        if len(found) >= _TURNS_AT_ONCE:
            break
    # The clock alone is not worth a write.
    if subjects is None or not (rule.kind in PIPELINES or found or track != subjects.track):
        return False
    with transaction():
        current = RULES.get(rule.name)
        if current and current.added == rule.added and WATCHES.get(rule.name) == before:
            WATCHES.put(rule.name, Watch(place=place, origin=origin))
            ids = _record(current, found, dict(subjects.episodes))
            _SUBJECTS.put(rule.name, Subjects(track=track, episodes=ids))
    return rule.kind in PIPELINES


def acknowledge(ids: Iterable[str], who: str) -> list[Episode]:
    """The first to do so stays on record. Gives those that it changed."""
    with transaction():
        found = [each for each in _open(ids) if not each.acknowledged]
        for each in found:
            OPEN.put(each.id, each.but(acknowledged=now(), acknowledged_by=who))
    return found


def resolve(ids: Iterable[str], who: str) -> list[Episode]:
    """Their subjects stay tracked, so none begins another episode until it has been calm."""
    with transaction():
        found = [each.but(ended=now(), resolved_by=who) for each in _open(ids)]
        for rule in RULES.all():
            _end(rule, [each for each in found if each.rule == rule.name])
    return found


def forget(rule: Rule, who: str) -> None:
    resolve([each.id for each in OPEN.all() if each.rule == rule.name], who)
    WATCHES.remove(rule.name)
    _SUBJECTS.remove(rule.name)


def _origin(rule: Rule) -> datetime:
    return stream_of(rule).version(1).created if rule.kind in PIPELINES else DAWN


def _record(rule: Rule, found: list[Turn], ids: dict[str, str]) -> dict[str, str]:
    begun, ended = list[Episode](), list[Episode]()
    feed = FEEDS.get(rule.source) if rule.kind == "feed" else None
    stream = feed.stream if feed else rule.source * (rule.kind in PIPELINES)
    address, time, muted, cameras = dashboard_url(), now(), rule.is_muted, CAMERAS.all()
    for key, at, match in found:
        if match is None:
            ended += [each.but(ended=at)] if (each := OPEN.get(ids.pop(key))) else []
            continue
        episode = Episode(
            id=token_hex(6),
            rule=rule.name,
            stream=stream,
            subject=match.subject,
            title=match.title,
            link=address + match.path,
            began=at,
            fired=time,
            muted=muted,
        )
        OPEN.put(episode.id, episode)
        ids[key] = episode.id
        begun.append(episode)
        for camera in cameras:
            is_its = rule.kind == "stations" and camera.shows_station(stream, match.subject)
            if is_its or camera.sees(match.place):
                frames.ask(camera, episode)
    outbox.post(rule, "firing", begun)
    _end(rule, ended)
    return ids


def _end(rule: Rule, ended: list[Episode]) -> None:
    for each in ended:
        OPEN.remove(each.id)
        ENDED.put(each.id, each)
    if ended:
        ENDED.trim(KEPT_ENDED)
    if rule.tell_resolved:
        outbox.post(rule, "resolved", [each for each in ended if not each.muted])


def _open(ids: Iterable[str]) -> list[Episode]:
    """One that has ended meanwhile is passed over."""
    found = []
    for each in dict.fromkeys(ids):
        if episode := OPEN.get(each):
            found.append(episode)
        elif not ENDED.get(each):
            raise InputError(f'there is no episode "{printable(each, 40)}". See: vastream alert episodes')
    return found
