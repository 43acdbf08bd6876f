"""Puts the commands that change data on the audit trail, as `needs` does for pages and routes."""

from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from pathlib import Path
from typing import Any

from vastream.cli.options import Command

_action: ContextVar[str] = ContextVar("action")


def audited(action: str, *subject: str) -> Callable[[Command], Command]:
    """`subject` names the parameters that say what was changed, and never one that may hold a secret.

    With none, the command calls `changed` itself: it may change nothing, or go on long after the change.
    """

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**given: Any) -> None:
            _action.set(action)
            command(**given)
            if subject:
                values = (given[name] for name in subject)
                changed(*(it for each in values for it in (each if isinstance(each, list) else [each])))

        run.audited = action  # type: ignore[attr-defined]
        return run

    return decorate


def changed(*subject: object) -> None:
    from vastream.tasks.team.audit import record

    words = (each.absolute() if isinstance(each, Path) else each for each in subject if each is not None)
    record(_action.get(), " ".join(map(str, words)))
