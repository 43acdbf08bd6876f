"""A view's lineage: the steps that lead to it from a table. It is plain data, and all that a view needs.

Values are written as text, since a browser would round a number of 19 digits.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Annotated, Any, Literal

import duckdb
import numpy as np
import pyarrow as pa
from pydantic import BaseModel
from pydantic import Field as Rule
from sqlglot import exp

from vastream.core.errors import InputError
from vastream.core.wording import suggestion
from vastream.sketches.values import Value, plain
from vastream.sql.errors import explained
from vastream.sql.expressions import Column, Expressions
from vastream.sql.parsing import DIALECT
from vastream.sql.scope import constant
from vastream.tables.conditions import Among, Compared, Condition, Holds, Not, Sampled, either, every
from vastream.tables.duck import Field, quoted
from vastream.tables.table import TYPES, schema_of

MAX_STEPS, MAX_COMPUTED, MAX_TEXT = 100, 12, 1_000
_FIGURE = re.compile(r"(?i)[-+.:\de ]*\d[-+.:\de ]*|-?inf|nan")


class _Step(BaseModel, frozen=True, extra="forbid", coerce_numbers_to_str=True):
    pass


class Pick(_Step, frozen=True):
    """None stands for an empty cell."""

    do: Literal["among"] = "among"
    column: str
    values: tuple[str | None, ...]


class Between(_Step, frozen=True):
    """From `low` up to `high`, which is left out."""

    do: Literal["between"] = "between"
    column: str
    low: str | None = None
    high: str | None = None


class Match(_Step, frozen=True):
    """In any case. With no column, in any."""

    do: Literal["match"] = "match"
    column: str | None = None
    text: str = Rule(max_length=MAX_TEXT)
    pattern: bool = False


class Where(_Step, frozen=True):
    do: Literal["where"] = "where"
    test: str


class Sample(_Step, frozen=True):
    do: Literal["sample"] = "sample"
    share: float = Rule(gt=0, le=1)
    seed: int = Rule(default=0, ge=0)


class During(_Step, frozen=True):
    """Spans that reach into a range."""

    do: Literal["during"] = "during"
    start: str
    end: str
    low: str
    high: str


class With(_Step, frozen=True):
    """Combines the view so far with the one that `steps` lead to."""

    do: Literal["union", "intersect", "except"]
    steps: "tuple[Step, ...]" = Rule(max_length=MAX_STEPS)


Step = Annotated[Pick | Between | Match | Where | Sample | During | With, Rule(discriminator="do")]


class Lineage(BaseModel, frozen=True):
    table: str
    # Each one's name and expression.
    computed: tuple[tuple[str, str], ...] = Rule(default=(), max_length=MAX_COMPUTED)
    steps: tuple[Step, ...] = Rule(default=(), max_length=MAX_STEPS)


@dataclass(frozen=True)
class Columns:
    """A view's, by name."""

    stored: pa.Schema
    all: dict[str, Column]

    @classmethod
    def of(cls, types: dict[str, str], computed: Sequence[tuple[str, str]]) -> "Columns":
        found = cls(schema_of(types), {name: Column(Field.of(name), kind) for name, kind in types.items()})
        for name, text in computed:
            if not name.strip() or name.lower() in map(str.lower, found.all):
                raise InputError(
                    f'there is a column "{name}" already.' if name.strip() else "name the column."
                )
            found.all[name] = Expressions(found.stored, found.all).column(text)
        return found

    def __getitem__(self, name: str) -> Column:
        if name not in self.all:
            raise InputError(f'there is no column "{name}". {suggestion(name, self.all, "column")}')
        return self.all[name]

    def selected(self, steps: Sequence[Step]) -> Condition:
        where: Condition = True
        for step in steps:
            own = self._passed(step)
            where = (either if step.do == "union" else every)(
                [where, Not(own) if step.do == "except" else own]
            )
        return where

    def _passed(self, step: Step) -> Condition:
        match step:
            case Pick():
                return Among(
                    self[step.column].field, tuple(self._read(step.column, it) for it in step.values)
                )
            case Between():
                low, high = (
                    self._compared(step.column, ">=", step.low),
                    self._compared(step.column, "<", step.high),
                )
                return every([low, high])
            case During():
                reaches = either(self._compared(each, ">=", step.low) for each in (step.start, step.end))
                return every([reaches, self._compared(step.start, "<", step.high)])
            case Match():
                return either(_matching(each, step) for each in self._searched(step))
            case Where():
                return Expressions(self.stored, self.all).condition(step.test)
            case Sample():
                return Sampled(step.share, step.seed)
        return self.selected(step.steps)

    def _compared(self, name: str, operator: Literal["<", ">="], text: str | None) -> Condition:
        return text is None or Compared(self[name].field, operator, self._read(name, text))

    def _read(self, name: str, text: str | None) -> Any:
        try:
            return None if text is None else _READERS[self[name].type](text)
        except (ValueError, KeyError, OverflowError):
            raise InputError(f'"{text}" does not suit the {self[name].type} column {name}.') from None

    def _searched(self, step: Match) -> list[Column]:
        """Numbers and times are spelled out only for what could be in them."""
        if step.column is not None:
            return [self[step.column]]
        is_figure = step.pattern or _FIGURE.fullmatch(step.text)
        return [each for each in self.all.values() if is_figure or each.type in ("text", "boolean")]


def any_of(steps: Sequence[Step]) -> tuple[Step, ...]:
    """Steps that keep what any of these does. Those that pick values are all of one column."""
    picks = [each for each in steps if isinstance(each, Pick)]
    together = [Pick(column=it.column, values=sum((each.values for each in picks), ())) for it in picks[:1]]
    apart: list[Step] = [*together, *(each for each in steps if not isinstance(each, Pick))]
    return apart[0], *(With(do="union", steps=(each,)) for each in apart[1:])


def written(value: Value, type: str) -> str | None:
    """As a step has it.

    >>> written(86_400_000_000, "time"), written(1, "boolean"), written(0.1, "number")
    ('1970-01-02T00:00:00Z', 'true', '0.1')
    """
    if value is None or isinstance(value, str | float) or type == "integer":
        return value if value is None else str(value)
    if type == "time":
        return f"{np.datetime64(value, 'us')}".removesuffix("000").removesuffix(".000") + "Z"
    return str(np.datetime64(value, "D")) if type == "date" else str(bool(value)).lower()


def read(text: str, type: str) -> Value:
    """The other way round."""
    return plain(pa.array([_READERS[type](text)], TYPES[type]))[0]


def _time(text: str) -> datetime:
    time = datetime.fromisoformat(text)
    return time if time.tzinfo else time.replace(tzinfo=UTC)


_READERS: dict[str, Any] = {
    "text": str,
    "integer": int,
    "number": float,
    "boolean": lambda text: {"true": True, "false": False}[text],
    "date": date.fromisoformat,
    "time": _time,
}


def _matching(column: Column, step: Match) -> Condition:
    sought, name = exp.Literal.string(step.text).sql(DIALECT), column.field.reads[0]
    test = (
        f"regexp_matches({{}}, {sought}, 'i')" if step.pattern else f"contains(lower({{}}), lower({sought}))"
    )
    try:
        constant(test.replace("{}", "''", 1))
    except duckdb.Error as error:
        raise InputError(f"cannot search for that: {explained(error)}") from None
    # `Holds` gives the field's values the name of the first column that it reads.
    cell = f"CAST({quoted(name)} AS TIMESTAMP)" if column.type == "time" else quoted(name)
    return Holds(column.field, Field(test.replace("{}", f"CAST({cell} AS TEXT)", 1), (name,)))
