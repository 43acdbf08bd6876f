"""Turns a query into blocks, or says which part of it cannot be estimated."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count

import duckdb
import pyarrow as pa
from sqlglot import exp

from vastream.sql.errors import Unplanned, first_line
from vastream.sql.flattening import flattened
from vastream.sql.online.blocks import BlockPlanner, Context
from vastream.sql.online.plan import Block
from vastream.sql.online.small import Small
from vastream.sql.parsing import named_columns
from vastream.sql.scope import Scope
from vastream.sql.where import by_dictionary
from vastream.tables.conditions import Condition, either, every
from vastream.tables.draws import LOT
from vastream.tables.duck import session


@dataclass(frozen=True)
class Plan:
    query: Block
    # The table that is sampled, and its columns in use.
    large: str
    columns: list[str]
    # The query of each small piece, by its name.
    small: dict[str, str]
    filters: list[tuple[Scope, list[exp.Expr]]] = field(repr=False)

    @cached_property
    def wanted(self) -> Condition:
        """No block has a use for other rows."""
        return either(every(_conditions(scope, tests)) for scope, tests in self.filters)


def plan(tree: exp.Expr | None, schemas: Mapping[str, pa.Schema], large: str) -> Plan:
    select = flattened(tree, schemas)
    columns = named_columns(select, large, schemas[large].names)
    empty = {name: schema.empty_table() for name, schema in schemas.items()}
    empty[large] = empty[large].append_column(LOT, pa.array([], pa.uint8()))
    with session(empty) as db:
        context = Context(db, large, Small(db, select, schemas), count())
        try:
            query = BlockPlanner(select, context).query()
        except duckdb.Error as error:
            raise Unplanned(f"it cannot be split into batches ({first_line(error)})") from None
    filters = [(Scope(alias, schemas[large]), tests) for alias, tests in context.filters]
    return Plan(query, large, columns, {name: it for it, name in context.small.pieces.items()}, filters)


def _conditions(scope: Scope, tests: list[exp.Expr]) -> Iterator[Condition]:
    """Only what the dictionaries settle. Anything else would be a pass over the table."""
    for test in (each for each in tests if isinstance(each.this, exp.Column)):
        try:
            yield by_dictionary(test, scope, True)
        except (Unplanned, OverflowError, duckdb.Error):
            continue
