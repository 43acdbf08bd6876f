"""Typed settings. Flags, forms and the reference in the docs are all made from these models."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, Any, Self

import polars as pl
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer, ValidationError

from vastream.core.errors import InputError
from vastream.core.windows import format_duration, parse_duration
from vastream.core.wording import suggestion


def _duration(value: object) -> object:
    return value if isinstance(value, timedelta) else parse_duration(str(value))


def _names(value: object) -> object:
    if isinstance(value, str):
        return tuple(name.strip() for name in value.split(",") if name.strip())
    return value


Duration = Annotated[timedelta, BeforeValidator(_duration), PlainSerializer(format_duration)]
Names = Annotated[tuple[str, ...], BeforeValidator(_names)]


def setting(default: Any, title: str, description: str, *, unit: str = "", **bounds: Any) -> Any:
    """Declare one setting. `bounds` are pydantic's, such as `ge` and `le`."""
    return Field(default, title=title, description=description, json_schema_extra={"unit": unit}, **bounds)


@dataclass(frozen=True)
class Setting:
    """One setting as a form or a reference shows it. `value` and the bounds are JSON values."""

    key: str
    title: str
    description: str
    unit: str
    type: type
    value: Any
    low: Any
    high: Any


class Settings(BaseModel):
    """A frozen group of settings. Groups nest, and a dotted key such as `burst.min_ratio` names one value."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def describe(self, prefix: str = "") -> Iterator[Setting]:
        values = self.model_dump(mode="json")
        for name, field in type(self).model_fields.items():
            value = getattr(self, name)
            if isinstance(value, Settings):
                yield from value.describe(f"{prefix}{name}.")
                continue
            extra = field.json_schema_extra if isinstance(field.json_schema_extra, dict) else {}
            yield Setting(
                key=prefix + name,
                title=field.title or name,
                description=field.description or "",
                unit=str(extra.get("unit", "")),
                type=type(value),
                value=values[name],
                low=_bound(field.metadata, "ge"),
                high=_bound(field.metadata, "le"),
            )

    def table(self) -> pl.DataFrame:
        """The settings as text, one a row."""
        rows = [
            {
                "key": each.key,
                "value": ",".join(each.value) if each.type is tuple else str(each.value),
                "range": "" if each.low is None else f"{each.low} to {each.high} {each.unit}".strip(),
                "description": each.description,
            }
            for each in self.describe()
        ]
        return pl.DataFrame(rows)

    def changed(self, changes: Mapping[str, object]) -> Self:
        """A copy with the values at some dotted keys replaced. Values may be given as text."""
        known = {setting.key: setting for setting in self.describe()}
        values = self.model_dump()
        for key, value in changes.items():
            if key not in known:
                raise InputError(f'unknown setting "{key}". ' + suggestion(key, known, "setting"))
            *groups, name = key.split(".")
            group = values
            for step in groups:
                group = group[step]
            group[name] = value
        try:
            return self.model_validate(values)
        except ValidationError as error:
            raise InputError(_refusal(error, known, changes)) from None

    def differences(self, other: Self) -> dict[str, tuple[Any, Any]]:
        """For each key whose value differs: this value, and the other's."""
        pairs = zip(self.describe(), other.describe(), strict=True)
        return {ours.key: (ours.value, theirs.value) for ours, theirs in pairs if ours.value != theirs.value}


class StreamSettings(Settings):
    """What every pipeline has: how its stream is cut into windows."""

    window: Duration = setting(
        timedelta(minutes=30),
        "Window",
        "Records are analysed in windows of this length.",
        ge=timedelta(seconds=1),
        le=timedelta(days=366),
    )
    lateness: Duration = setting(
        timedelta(seconds=30),
        "Allowed lateness",
        "On a live stream, a window waits this long in event time for records that arrive out of order.",
        ge=timedelta(0),
        le=timedelta(days=7),
    )
    idle: Duration = setting(
        timedelta(minutes=1),
        "Idle time",
        "On a live stream, a window that has ended is closed after this long without any record.",
        ge=timedelta(seconds=1),
        le=timedelta(days=1),
    )


def _bound(constraints: list[Any], kind: str) -> Any:
    bound = next((getattr(each, kind) for each in constraints if hasattr(each, kind)), None)
    return format_duration(bound) if isinstance(bound, timedelta) else bound


def _refusal(error: ValidationError, known: Mapping[str, Setting], changes: Mapping[str, object]) -> str:
    first = error.errors()[0]
    key = ".".join(step for step in first["loc"] if isinstance(step, str))
    cure = first["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if first["type"] in ("greater_than_equal", "less_than_equal"):
        cure = f"choose a value from {known[key].low} to {known[key].high}"
    return f'setting {key} cannot be "{changes.get(key, first["input"])}": {cure}.'
