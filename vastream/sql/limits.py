"""How large a query may be. Planning cannot be interrupted, so these are checked before it begins."""

from collections.abc import Iterable, Mapping

from sqlglot import exp
from sqlglot.tokenizer_core import Token, TokenType

from vastream.core.errors import InputError

MAX_QUERY = 1_000_000
# Of brackets and CASE. Some ten levels more, and the parser would run out of Python's stack.
MAX_NESTING = 30
# What spelling out may add to any query, and all that an online or continuous one may then have.
MAX_TERMS = 20_000
TOO_LONG_A_CHAIN = "it chains too many operators or WITH clauses"

_STEPS = {
    **dict.fromkeys((TokenType.L_PAREN, TokenType.L_BRACKET, TokenType.L_BRACE, TokenType.CASE), 1),
    **dict.fromkeys((TokenType.R_PAREN, TokenType.R_BRACKET, TokenType.R_BRACE, TokenType.END), -1),
}
# DuckDB's own macros that have an argument in several places, and in how many at most.
REPEATING_MACROS = {
    **dict.fromkeys(("array_pop_back", "array_to_string", "array_to_string_comma_default", "split_part"), 2),
    **dict.fromkeys(("json_group_array", "json_group_object", "weighted_avg"), 2),
    **dict.fromkeys(("map_contains_entry", "pg_get_constraintdef"), 2),
    **dict.fromkeys(("format_pg_type", "format_type", "map_to_pg_oid", "map_type_id_to_pg_oid"), 19),
}
# The terms that each column stands for, by its table and its name.
_Sizes = dict[tuple[str, str], int]


def check_length(query: str) -> None:
    if len(query) > MAX_QUERY:
        raise InputError(
            f"the query is past the limit of {MAX_QUERY:,} characters. Put long lists in a table."
        )


def check_nesting(tokens: Iterable[Token]) -> None:
    depth = 0
    for token in tokens:
        if (depth := max(depth + _STEPS.get(token.token_type, 0), 0)) > MAX_NESTING:
            raise too_deep(f"line {token.line} of the query")


def too_deep(what: str = "the query") -> InputError:
    return InputError(
        f"{what} is nested past the limit of {MAX_NESTING} levels. Compute the inner parts in a WITH clause."
    )


def check_growth(tree: exp.Expr) -> None:
    if terms(tree) - sum(1 for _ in tree.walk()) > MAX_TERMS:
        raise InputError(
            f"spelling out its aliases, CASE and functions such as NULLIF adds more than the limit of "
            f"{MAX_TERMS:,} terms to the query. Compute what repeats in a WITH clause."
        )


def terms(tree: exp.Expr, *, merged: bool = False) -> int:
    """Once all that stands for something else is spelled out, which can double it at each level.

    With `merged`, so are the columns of subqueries in FROM, which must name their tables.

    >>> from sqlglot import parse_one
    >>> [terms(parse_one(f"SELECT x + x AS a, {each} + {each}")) for each in "xa"]
    [13, 23]
    """
    return _terms(tree, {}, merged)


def _terms(root: exp.Expr, sizes: Mapping[tuple[str, str], int], merged: bool) -> int:
    total, waiting = 0, [(root, 1)]
    while waiting:
        node, times = waiting.pop()
        if isinstance(node, exp.Select):
            total += times * _of_select(node, merged)[0]
        elif isinstance(node, exp.Column) and (key := (node.table, node.name.lower())) in sizes:
            total += times * sizes[key]
        else:
            total += times
            waiting += ((each, times * _repeats(each, node)) for each in node.iter_expressions())
    return total


def _of_select(select: exp.Select, merged: bool) -> tuple[int, dict[str, int]]:
    """Also gives those of each named column."""
    total, sizes, named = 1, _Sizes(), dict[str, int]()
    sources = [each for each in select.iter_expressions() if isinstance(each, exp.From | exp.Join)]
    inner = {id(it): it for it in sources if merged and isinstance(it.this.unnest(), exp.Select)}
    for source in inner.values():
        size, columns = _of_select(source.this.unnest(), merged)
        total, sizes = total + size, sizes | {(source.this.alias, it): n for it, n in columns.items()}
    for part in sorted(select.iter_expressions(), key=lambda it: it.arg_key != "expressions"):
        if own := part.args.get("on") if id(part) in inner else part:
            total += (size := _terms(own, sizes, merged))
        if isinstance(part, exp.Alias):
            named[part.alias.lower()] = sizes["", part.alias.lower()] = size
    return total, named


def _repeats(child: exp.Expr, parent: exp.Expr) -> int:
    """DuckDB writes these out with an argument in several places."""
    if isinstance(parent, exp.Func):
        name = parent.name if isinstance(parent, exp.Anonymous) else parent.sql_name()
        if times := REPEATING_MACROS.get(name.lower()):
            return times
    if child.arg_key != "this":
        return 1
    return len(parent.args["ifs"]) if isinstance(parent, exp.Case) else 1 + isinstance(parent, exp.Nullif)
