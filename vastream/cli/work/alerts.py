"""The work behind `vastream alert`."""

from collections.abc import Mapping, Sequence
from typing import Any

from vastream.cli.options import Format
from vastream.cli.output import write_frame
from vastream.cli.terminal import show, tell
from vastream.core.config import dashboard_url, login
from vastream.core.errors import InputError, VastreamError
from vastream.core.harmless import plain
from vastream.core.wording import counted, when
from vastream.tasks.alerts import episodes, outbox, rules, running, tables, watch
from vastream.tasks.alerts.preview import preview
from vastream.tasks.alerts.rule import OWN, RULES, Rule
from vastream.tasks.named import find

Flags = Mapping[str, Any]

_FIELDS = {"status": "statuses", "key": "keys", "to": "channels"}


def add(flags: Flags, replace: bool) -> None:
    rules.add(rule := _drafted(flags), _me(), replace=replace)
    where = ", ".join(["the Alerts page", *rule.channels])
    tell(f'Added the rule "{rule.name}": {rule.condition}. It goes to {where}.')


def check(format: Format) -> None:
    failing = running.check()
    write_episodes(None, False, format)
    if failing:
        raise VastreamError("\n".join(failing))


def write_preview(flags: Flags) -> None:
    if flags["name"] and any(each for flag, each in flags.items() if flag not in ("name", "windows")):
        raise InputError("give either a rule's name or the flags of a new one, and not both.")
    rule = find(RULES, "rule", flags["name"]) if flags["name"] else _drafted(flags)
    found = preview(rule, flags["windows"])
    latest = [
        f"  {when(time)} UTC  {match.title}\n    {dashboard_url()}{match.path}"
        for _, time, match in found.latest
        if match
    ]
    show(plain("\n".join([found.said, *["The latest:"] * bool(latest), *latest, ""])))


def write_rules(format: Format) -> None:
    shown = ["rule", "state", "open", "channels", "condition", "error"]
    write_frame(tables.rule_table(), format, "There is no rule yet. Add one with: vastream alert add", shown)
    if RULES.count() and not running.is_watched():
        tell("No process is watching these now. Start one with: vastream serve")


def remove(name: str) -> None:
    rules.remove(name, _me())
    tell(f'Removed the rule "{name}".')


def mute(name: str, duration: str) -> None:
    rule = rules.mute(name, duration)
    until = f"is muted until {when(rule.muted_until)} UTC" if rule.is_muted else "is not muted"
    tell(f'The rule "{name}" {until}.')


def write_episodes(rule: str | None, ended: bool, format: Format) -> None:
    found = episodes.table(tables.chosen(rule or "", ended=ended))
    if rule and found.is_empty():
        find(RULES, "rule", rule)
    nothing = "There is no episode." if ended else "No episode is open."
    write_frame(found, format, nothing, ["id", "state", "rule", "began", "title"])


def acknowledge(ids: list[str]) -> None:
    found = watch.acknowledge(ids, _me())
    tell(f"Acknowledged {counted(len(found), 'episode')}.")


def resolve(ids: list[str]) -> None:
    found = watch.resolve(ids, _me())
    tell(f"Resolved {counted(len(found), 'episode')}.")


def add_channel(name: str, addresses: Flags, replace: bool) -> None:
    kind = _one_of(addresses, list(addresses))
    outbox.add_channel({"name": name, "kind": kind, "address": addresses[kind]}, replace=replace)
    tell(f'Added the channel "{name}". Try it with: vastream alert channel test {name}')


def write_channels(format: Format) -> None:
    write_frame(
        tables.channel_table(), format, "There is no channel yet. Add one with: vastream alert channel add"
    )


def remove_channel(name: str) -> None:
    dropped = outbox.remove_channel(name)
    tell(
        f'Removed the channel "{name}"' + f", with {counted(dropped, 'waiting notice')}" * bool(dropped) + "."
    )


def send_test(name: str) -> None:
    tell(outbox.send_test(name))


def _drafted(flags: Flags) -> Rule:
    kind = _one_of(flags, list(OWN))
    lists = {field: ",".join(flags.get(flag) or ()) for flag, field in _FIELDS.items()}
    return rules.draft(
        {**flags, **lists, "kind": kind, "source": flags[kind], "tell_resolved": flags.get("resolved")}
    )


def _one_of(flags: Flags, names: Sequence[str]) -> str:
    if len(given := [each for each in names if flags[each] is not None]) != 1:
        raise InputError(f"give exactly one of {', '.join(f'--{each}' for each in names)}.")
    return given[0]


def _me() -> str:
    return login() or "someone"
