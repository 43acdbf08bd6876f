"""The fields of workflows, and the check of what is given for them. Settings become fields by themselves."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import timedelta
from itertools import product
from math import prod
from typing import Any

from vastream.core.errors import InputError
from vastream.core.settings import Setting, Settings
from vastream.core.windows import parse_duration, parse_time
from vastream.core.wording import TRUTHS, suggestion
from vastream.core.workflow import Field, Values, Workflow

MAX_CANDIDATES = 64
MAX_CHARACTERS = 10_000
# Begins the section of each field that is a setting.
SETTINGS = "Settings"

STREAM = Field("stream", "Stream", "Empty: the most recently active one.")
WHY = Field("why", "Why", "Kept on record with what comes of it.")

_TYPES: dict[type, Any] = {
    bool: "boolean",
    int: "integer",
    float: "number",
    tuple: "names",
    timedelta: "duration",
}


def range_fields(start: str, end: str) -> tuple[Field, Field]:
    return Field("start", "From", f"Empty: {start}.", "time"), Field("end", "To", f"Empty: {end}.", "time")


def setting_fields(settings: Settings) -> Iterator[Field]:
    for each in settings.describe():
        low, high = (
            _seconds(bound) if each.type is timedelta and bound else bound for bound in (each.low, each.high)
        )
        yield Field(
            each.key,
            each.title + (f" ({each.unit})" if each.unit else ""),
            f"{each.description} {_limits(each)}Empty: as in the live version.",
            _TYPES.get(each.type, "text"),
            low,
            high,
            f"{SETTINGS}: {each.key.rpartition('.')[0] or 'general'}",
        )


def checked(workflow: Workflow, given: Mapping[str, object], defaults: Settings | None) -> Values:
    """As JSON values of the fields' types, without the empty ones. What is wrong is refused by its name."""
    fields = {each.key: each for each in workflow.fields}
    for key in given.keys() - fields.keys():
        known = suggestion(key, fields, "parameter")
        raise InputError(f'{workflow.name} has no parameter "{key[:80]}". {known}')
    values: Values = {}
    for key, value in given.items():
        if len(str(value)) > MAX_CHARACTERS:
            raise InputError(f"{key} is too long. Keep it to {MAX_CHARACTERS:,} characters.")
        is_setting = fields[key].section.startswith(SETTINGS) and defaults is not None
        empty = value == [] or not str(value).strip()
        if value is None or (empty and not (is_setting and fields[key].type in ("text", "names"))):
            continue
        values[key] = _setting(fields[key], value, defaults) if is_setting else _value(fields[key], value)
    if values.get("start", "") >= values.get("end", "~"):
        raise InputError("end must come after start.")
    if defaults is not None:
        for changes in candidates(workflow, values):
            defaults.changed(changes)
    return {key: value for key, value in values.items() if value is not False or fields[key].section}


def candidates(workflow: Workflow, params: Values) -> list[Values]:
    """The changes of each candidate: the given settings, with every combination of the `sweep`'s values."""
    fields = {each.key: each for each in workflow.fields if each.section.startswith(SETTINGS)}
    fixed = {key: _as_setting(fields[key], value) for key, value in params.items() if key in fields}
    swept = dict(_sweep(line, fields) for line in params.get("sweep", ()))
    if len(swept) < len(params.get("sweep", ())):
        raise InputError("sweep names a setting twice. Give all its values in one line.")
    if (count := prod(map(len, swept.values()))) > MAX_CANDIDATES:
        raise InputError(
            f"sweep makes {count:,} candidates, and {MAX_CANDIDATES} is the most. Try fewer values."
        )
    return [fixed | dict(zip(swept, values, strict=True)) for values in product(*swept.values())]


def _sweep(line: str, fields: Mapping[str, Field]) -> tuple[str, Sequence[str]]:
    key, _, listed = (part.strip() for part in line.partition("="))
    separator = ";" if key in fields and fields[key].type == "names" else ","
    if not (values := list(dict.fromkeys(each.strip() for each in listed.split(separator) if each.strip()))):
        raise InputError(f'sweep cannot have "{line[:80]}". Write each line as KEY=VALUE,VALUE.')
    return key, values


def _setting(field: Field, value: Any, defaults: Any) -> Any:
    found = next(
        each
        for each in defaults.changed({field.key: _as_setting(field, value)}).describe()
        if each.key == field.key
    )
    return _seconds(found.value) if field.type == "duration" else found.value


def _as_setting(field: Field, value: Any) -> Any:
    return f"{value}s" if field.type == "duration" and isinstance(value, int) else value


def _value(field: Field, value: Any) -> Any:
    text = str(value).strip()
    match field.type:
        case "time":
            return parse_time(field.key, text).isoformat()
        case "lines" | "names":
            parts = (
                value
                if isinstance(value, list | tuple)
                else text.split("\n" if field.type == "lines" else ",")
            )
            return [str(each).strip() for each in parts if str(each).strip()]
        case "boolean" if text.lower() in TRUTHS:
            return TRUTHS[text.lower()]
        case "boolean":
            raise InputError(f'{field.key} cannot be "{text[:80]}": choose true or false.')
        case "integer":
            low, high = int(field.low or 0), int(field.high or 10**9)
            if not (text.isdecimal() and len(text) < 12 and low <= int(text) <= high):
                raise InputError(
                    f'{field.key} cannot be "{text[:80]}": choose a whole number from {low} to {high}.'
                )
            return int(text)
    return text


def _seconds(duration: str) -> int:
    return round(parse_duration(duration).total_seconds())


def _limits(setting: Setting) -> str:
    default = ", ".join(setting.value) or "none" if setting.type is tuple else setting.value
    bounds = "" if setting.low is None or setting.high is None else f"From {setting.low} to {setting.high}. "
    return f"{bounds}The default is {default}. " if default != "" else bounds
