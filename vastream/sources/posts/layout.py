"""Where in a record the parts of a post are."""

from dataclasses import dataclass, field

import polars as pl

from vastream.sources.files.block import FAULT, Block

_NUMBER = r"[-+]?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?"


@dataclass(frozen=True)
class Layout:
    """An expression over a block's columns for each role that it knows.

    The roles are id, time, text, author, lat and lon, all still unparsed; and `other`, which is true of
    records that are sound but are not posts.
    """

    roles: dict[str, pl.Expr]
    # The column that the times come from, whose name may give their zone.
    time_column: str = ""
    # Columns that are not the block's own: each is the value that a table of `key` and `value` has for a key.
    lookups: dict[str, tuple[pl.Expr, pl.DataFrame]] = field(default_factory=dict)

    def read(self, block: Block) -> pl.DataFrame:
        """Every role, `line` and FAULT, a row for each record."""
        expressions = [*self.roles.values(), *(key for key, _ in self.lookups.values())]
        needed = {name for each in expressions for name in each.meta.root_names()} - set(self.lookups)
        cells = block.read(sorted(needed))
        for name, (key, table) in self.lookups.items():
            known = table.drop_nulls().unique("key", keep="first")
            found = key.replace_strict(known["key"], known["value"], default=None, return_dtype=pl.String)
            cells = cells.with_columns(found.alias(name))
        unknown = dict.fromkeys(("id", "time", "text", "author", "lat", "lon"), pl.lit(None, pl.String))
        roles = unknown | {"other": pl.lit(False)} | self.roles
        return cells.lazy().select(FAULT, line=block.lines, **roles).collect()


def numbers_in(cell: pl.Expr) -> pl.Expr:
    """The numbers of a JSON list however it is nested, or of text such as `POINT(2.35 48.85)`, as text."""
    return cell.str.extract_all(_NUMBER)


def nth(numbers: pl.Expr, index: int) -> pl.Expr:
    return numbers.list.get(index, null_on_oob=True)
