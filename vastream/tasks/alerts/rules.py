"""Checks, adds, replaces, mutes and removes rules."""

from collections.abc import Mapping
from datetime import timedelta

from vastream.core.errors import InputError
from vastream.core.windows import parse_duration
from vastream.core.wording import length
from vastream.engines.stream import now
from vastream.sources.files.block import printable
from vastream.stores.register import transaction
from vastream.tasks.alerts import watch
from vastream.tasks.alerts.channels import CHANNELS
from vastream.tasks.alerts.looks import PIPELINES, looks, stream_of
from vastream.tasks.alerts.rule import LONGEST, OWN, RULES, Rule
from vastream.tasks.events.listing import check_region
from vastream.tasks.history import windows
from vastream.tasks.named import checked, find, make_room
from vastream.tasks.rivers.stored import check_stations
from vastream.tasks.standing import folder, queries

MAX_RULES = 100
_CALM_WINDOWS, _CALM_QUERY = 3, timedelta(minutes=1)


def draft(fields: Mapping[str, object]) -> Rule:
    """Checked, but not yet added. The values may be text, and empty ones are left to their defaults."""
    if not fields.get("source"):
        raise InputError("choose the stream, feed or standing query to watch.")
    rule = checked(Rule, fields)
    others = {each for own in OWN.values() for each in own} - set(OWN[rule.kind])
    if strange := sorted(rule.model_fields_set & others):
        raise InputError(f"a rule on {rule.kind} has no {strange[0].replace('_', ' ')}. Leave it out.")
    if not rule.silence:
        raise InputError("a silence lasts at least 1s. Give a longer one, such as 15m.")
    if rule.region:
        check_region(rule.region)
    calm = timedelta(0)
    if rule.kind in PIPELINES:
        stream = stream_of(rule)
        calm = min(_CALM_WINDOWS * stream.settings().window, LONGEST)
        if rule.station and windows(stream, stream.live(), last=1):
            check_stations(stream, [rule.station])
    else:
        if rule.kind == "query":
            folder.asked(rule.source)
            queries.catch_up(rule.source)
            calm = _CALM_QUERY
        next(looks(rule, now()), None)
    return rule if "calm" in rule.model_fields_set else rule.but(calm=calm)


def add(rule: Rule, author: str, *, replace: bool = False) -> None:
    """One that replaces another on the same source keeps its place, its open episodes and its mute."""
    rule = rule.but(author=author, added=now(), channels=tuple(dict.fromkeys(rule.channels)))
    start = watch.starting(rule)
    with transaction():
        if not (old := RULES.get(rule.name) if replace else None):
            make_room(RULES, "rule", rule.name, MAX_RULES)
        for channel in rule.channels:
            find(CHANNELS, "channel", channel)
        if old and (old.kind, old.source) == (rule.kind, rule.source):
            RULES.put(rule.name, rule.but(muted_until=old.muted_until))
            return
        if old:
            watch.forget(old, author)
        RULES.put(rule.name, rule)
        watch.WATCHES.put(rule.name, start)


def remove(name: str, who: str) -> None:
    """Its open episodes are resolved."""
    with transaction():
        watch.forget(find(RULES, "rule", name), who)
        RULES.remove(name)


def mute(name: str, duration: str) -> Rule:
    """From now on, for so long. 0s ends a mute."""
    try:
        if (span := parse_duration(duration)) > LONGEST:
            raise ValueError(f"the longest is {length(LONGEST)}")
    except ValueError as error:
        raise InputError(f'a rule cannot be muted for "{printable(duration, 40)}": {error}.') from None
    with transaction():
        RULES.put(name, rule := find(RULES, "rule", name).but(muted_until=now() + span))
    return rule
