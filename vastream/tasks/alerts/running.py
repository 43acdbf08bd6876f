"""Keeps the rules watched and their notices delivered, in one process of a home."""

import logging
from contextlib import suppress
from functools import partial
from threading import Event

from filelock import BaseFileLock, FileLock, Timeout

from vastream.core.errors import InputError, VastreamError
from vastream.core.wording import counted
from vastream.engines.stream import Trouble, now
from vastream.stores.register import Register, private_folder
from vastream.tasks.alerts import frames, watch
from vastream.tasks.alerts.channels import CHANNELS
from vastream.tasks.alerts.outbox import deliver, keep_delivering, outbox_of
from vastream.tasks.alerts.rule import RULES, Rule
from vastream.tasks.backups.holding import is_held
from vastream.tasks.standing import queries
from vastream.tasks.threads import Work, keep_threads

LOOK_SECONDS = 1.0
TROUBLES = Register("rule trouble", Trouble)

logger = logging.getLogger(__name__)


def keep_alerts(stop: Event) -> None:
    keep_threads(
        lambda: {"alerts": _lead} if (RULES.count() or CHANNELS.count()) and not is_held() else {}, stop
    )


def check() -> list[str]:
    """Do once what `keep_alerts` does for ever, unless another process is at it. Gives what is failing."""
    if is_held():
        raise InputError("this home was restored, so its alerts wait. Let them go on with: vastream resume")
    with suppress(Timeout), _lock():
        for rule in RULES.all():
            if rule.kind == "query":
                # Its trouble is the rule's, which the look records.
                with suppress(VastreamError):
                    queries.catch_up(rule.source)
            while look(rule):
                pass
        for channel in CHANNELS.all():
            while deliver(channel.name):
                pass
        for camera in frames.cameras_asked():
            frames.take(camera)
    boxes = {each.name: outbox_of(each.name) for each in CHANNELS.all()}
    return [
        *(
            f'the rule "{each.name}" cannot look: {said}'
            for each in RULES.all()
            if (said := trouble_of(each))
        ),
        *(
            f'the channel "{name}" has {counted(box.waiting, "notice")} waiting: {box.error}'
            for name, box in boxes.items()
            if box.failures
        ),
    ]


def is_watched() -> bool:
    with suppress(Timeout), _lock():
        return False
    return True


def trouble_of(rule: Rule) -> str:
    """Why it could not be looked at last time."""
    found = TROUBLES.get(rule.name)
    return found.error or "" if found and found.time and found.time >= rule.added else ""


def look(rule: Rule) -> bool:
    """A rule that fails says why, and does not hold up the others."""
    more, error = False, ""
    try:
        more = watch.step(rule)
    except Exception as failure:
        error = str(failure) or type(failure).__name__
        if error != trouble_of(rule):
            logger.error("rule %s: %s", rule.name, error, exc_info=not isinstance(failure, VastreamError))
    if error != trouble_of(rule):
        TROUBLES.put(rule.name, Trouble(error=error, time=now()))
    return more


def _lead(stop: Event) -> None:
    """Whoever does not get the lock tries again, and so takes over from one that dies."""
    with suppress(Timeout), _lock():
        keep_threads(_duties, stop)


def _lock() -> BaseFileLock:
    return FileLock(private_folder() / "alerts.lock", timeout=0)


def _duties() -> dict[str, Work]:
    return {
        "rules": _keep_watching,
        **{f"channel {each.name}": partial(keep_delivering, each.name) for each in CHANNELS.all()},
        **{f"camera {name}": partial(frames.take, name) for name in frames.cameras_asked()},
    }


def _keep_watching(stop: Event) -> None:
    while not stop.is_set():
        if not sum(look(each) for each in RULES.all() if not stop.is_set()):
            stop.wait(LOOK_SECONDS)
