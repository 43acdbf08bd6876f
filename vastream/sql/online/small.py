"""What a query reads besides the large table. Each such piece is answered once, before any batch."""

from collections.abc import Mapping, Sequence

import duckdb
import pyarrow as pa
from sqlglot import exp

from vastream.sql.flattening import outside_columns
from vastream.sql.parsing import DIALECT, named_columns
from vastream.tables.duck import quoted


class Small:
    def __init__(
        self, db: duckdb.DuckDBPyConnection, tree: exp.Expr, schemas: Mapping[str, pa.Schema]
    ) -> None:
        """`db` has the tables without their rows, and gets the pieces in the same way."""
        self._db, self._tree, self._schemas = db, tree.copy(), schemas
        # Each piece's name, by its query.
        self.pieces: dict[str, str] = {}

    def source(self, source: exp.Expr, filters: Sequence[exp.Expr] = ()) -> exp.Table:
        """In place of a table or subquery in FROM: only the rows that pass, and the columns in use."""
        columns = "*"
        if schema := self._schemas.get(source.name) if isinstance(source, exp.Table) else None:
            columns = ", ".join(map(quoted, named_columns(self._tree, source.name, schema.names)))
        where = f" WHERE {exp.and_(*filters).sql(DIALECT)}" if filters else ""
        name = self._piece(f"SELECT {columns} FROM {source.sql(DIALECT)}{where}")
        return exp.table_(name, quoted=True, alias=exp.to_identifier(source.alias_or_name, quoted=True))

    def within(self, node: exp.Expr) -> exp.Expr:
        """An expression whose subqueries read pieces."""

        def replaced(part: exp.Expr) -> exp.Expr:
            if isinstance(part, exp.Select | exp.SetOperation) and not any(outside_columns(part)):
                return exp.select("*").from_(exp.table_(self._piece(part.sql(DIALECT)), quoted=True))
            return self.source(part) if isinstance(part, exp.Table) and part.name in self._schemas else part

        return node.transform(replaced)

    def _piece(self, query: str) -> str:
        if query not in self.pieces:
            self.pieces[query] = name = f"^small{len(self.pieces)}"
            self._db.register(name, self._db.sql(query).limit(0).to_arrow_table())
        return self.pieces[query]
