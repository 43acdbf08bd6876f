"""Aggregates that users write in Python."""

import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from vastream.core.errors import InputError
from vastream.tables.duck import declare, session
from vastream.tables.encoding import Array

F = TypeVar("F", bound=Callable[..., float | None])

_NAME = re.compile(r"[a-z][a-z0-9_]*")
_versions = count()


@dataclass(frozen=True)
class Own:
    name: str
    function: Callable[..., float | None]

    def __call__(self, columns: list[Array], weights: Array) -> float | None:
        if not len(weights):
            return None
        try:
            found = self.function(*columns, weights)
            return None if found is None else float(found)
        except Exception as error:
            raise InputError(f"the aggregate {self.name} failed: {type(error).__name__}: {error}") from error


own_aggregates: dict[str, Own] = {}


def aggregate(function: F) -> F:
    """Lets queries call a function by its name.

    It gets an array of numbers for each argument, without the rows where any is null, and then `weights`:
    how many of the table's rows each entry stands for. It returns a number, or None.
    """
    name, arguments = function.__name__.lower(), len(inspect.signature(function).parameters) - 1
    if arguments < 1 or not _NAME.fullmatch(name):
        raise InputError(f"an aggregate is a named function of values and then weights, unlike {name}.")
    with session({}) as db:
        taken = db.execute("FROM duckdb_functions() WHERE function_name = ? AND internal", [name]).fetchone()
        if taken:
            raise InputError(f"SQL has a function {name} already. Give the aggregate another name.")
        if _forgets_weights(own := Own(name, function), arguments):
            raise InputError(f"the aggregate {name} must count each entry as often as its weight says.")
    declare(partial(_declare, own, arguments))
    own_aggregates[name] = own
    return function


def _declare(own: Own, arguments: int, db: Any) -> None:
    """For exact answers, DuckDB gathers each group's rows in a list."""

    def over_lists(groups: pa.ChunkedArray) -> pa.Array:
        return pa.array([own(*_columns(each.values, arguments)) for each in groups], pa.float64())

    names, inner = [f"x{at}" for at in range(arguments)], f"{own.name} {next(_versions)}"
    db.create_function(inner, over_lists, ["DOUBLE[][]"], "DOUBLE", type="arrow", null_handling="special")
    row, whole = (
        ", ".join(f"CAST({it} AS DOUBLE)" for it in names),
        " AND ".join(f"{it} NOTNULL" for it in names),
    )
    body = f'"{inner}"(list([{row}]) FILTER ({whole}))'
    db.execute(f'CREATE OR REPLACE MACRO "{own.name}"({", ".join(names)}) AS {body}')


def _columns(rows: pa.Array | None, arguments: int) -> tuple[list[Array], Array]:
    values = np.zeros(0) if rows is None else rows.flatten().to_numpy(zero_copy_only=False, writable=True)
    distinct, counts = np.unique(values.reshape(-1, arguments), axis=0, return_counts=True)
    return list(distinct.T.copy()), counts.astype(float)


def _forgets_weights(own: Own, arguments: int) -> bool:
    values, weights = np.geomspace(0.01, 1e6, 200), np.arange(200, 0, -1) ** 2 // 400 + 1
    # It may be made for other values than these.
    with suppress(InputError), np.errstate(all="ignore"):
        weighted = own([values.copy() for _ in range(arguments)], weights.astype(float))
        listed = own([values.repeat(weights) for _ in range(arguments)], np.ones(weights.sum()))
        return bool(weighted and listed and abs(weighted / listed - 1) > 0.25)
    return False
