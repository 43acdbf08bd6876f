"""How often a rule would have fired, by the fold that the watch uses."""

from collections import deque
from dataclasses import dataclass
from datetime import datetime, timedelta

from vastream.core.wording import counted, length, when
from vastream.engines.stream import now
from vastream.tasks.alerts.fold import Track, Turn, turns
from vastream.tasks.alerts.looks import PIPELINES, looks, stream_of
from vastream.tasks.alerts.rule import Rule
from vastream.tasks.feeds import listing as feeds
from vastream.tasks.feeds.tap import KEPT_SILENCES
from vastream.tasks.history import windows

WINDOWS, LATEST = 200, 5
_NOTABLY_LATE = 0.01


@dataclass(frozen=True)
class Preview:
    episodes: int
    # The looks at which any began. Each would have sent one notice.
    notices: int
    # The beginnings of the last few, newest first.
    latest: list[Turn]
    said: str


def preview(rule: Rule, last: int = WINDOWS) -> Preview:
    """Over a stream's `last` windows, a feed's life, or a query's present answer."""
    if (period := _period(rule, last)) is None:
        return Preview(0, 0, [], "No window has been analysed yet. The rule will begin with the first.")
    track, latest, episodes, notices = Track(), deque[Turn](maxlen=LATEST), 0, 0
    for look in looks(rule, period[0]):
        begun = [each for each in turns(track, look, rule.calm) if each.match]
        latest.extendleft(reversed(begun[:LATEST]))
        episodes, notices = episodes + len(begun), notices + bool(begun)
    return Preview(episodes, notices, list(latest), _said(rule, episodes, notices, *period))


def _period(rule: Rule, last: int) -> tuple[datetime, datetime] | None:
    if rule.kind not in PIPELINES:
        return feeds.find(rule.source).added if rule.kind == "feed" else now(), now()
    stream = stream_of(rule)
    found = windows(stream, stream.live(), last=last)
    return (found[0].start, found[-1].end) if found else None


def _said(rule: Rule, episodes: int, notices: int, start: datetime, end: datetime) -> str:
    if rule.kind == "query":
        return (
            f"It would fire for {counted(episodes, 'row')} now. "
            "A standing query keeps no earlier answers, so how often it would have fired is not known."
        )
    fired = f"It would have fired {counted(episodes, 'time')}" if episodes else "It would not have fired"
    fired += f", in {counted(notices, 'notice')}," * (notices < episodes)
    if rule.kind == "feed":
        return (
            f"{fired} in the {_about(end - start)} since the feed was added, "
            f"judging by its {KEPT_SILENCES} longest silences."
        )
    return f"{fired} in the {_about(end - start)} up to {when(end)} UTC. {_blind_spot(rule)}".rstrip()


def _blind_spot(rule: Rule) -> str:
    """A warning, where enough of a stream's records come too late for any rule."""
    cursor, lateness = (stream := stream_of(rule)).cursor(), stream.settings().lateness
    if cursor.late <= _NOTABLY_LATE * cursor.records:
        return ""
    return (
        f"{cursor.late / cursor.records:.0%} of the stream's records came late, and no rule sees those. "
        f"Its windows wait {length(lateness)}: refine it with a longer lateness and idle time."
    )


def _about(span: timedelta) -> str:
    """
    >>> _about(timedelta(minutes=100)), _about(timedelta(hours=100))
    ('100 minutes', '4 days')
    """
    units = timedelta(days=1), timedelta(hours=1), timedelta(minutes=1)
    unit = next((each for each in units if span >= 3 * each), timedelta(seconds=1))
    return length(max(round(span / unit), 1) * unit)
