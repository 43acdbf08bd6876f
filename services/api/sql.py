"""Exact answers to SQL, a page at a time."""

from typing import Any

from pydantic import Field
from werkzeug.exceptions import Gone

from dashboards.shell.access import VIEWER, needs
from services.api.paging import Page, Paged, Token
from services.api.problems import described
from services.api.shapes import about, blueprint
from services.api.values import json_values
from vastream.sql.frames import unique_names
from vastream.tasks.sql import held

routes = blueprint("sql")


class Question(Paged):
    query: str = about("One SELECT, in DuckDB's dialect.", 'SELECT count(*) AS posts FROM "posts.records"')


class Answer(Page[dict[str, Any]]):
    columns: list[str]
    total: int = Field(description="The rows of all pages.")


class _Offset(Token):
    answer: str
    row: int = Field(ge=0, le=held.MAX_ROWS)


@routes.post("/sql", responses={200: Answer, 410: described("The answer of this page is no longer kept.")})
@needs(VIEWER)
def ask_sql(body: Question) -> Answer:
    """Answer a query exactly
    The query runs once. Its further pages come from that answer, which the server keeps for a while.
    """
    if not body.page:
        at = _Offset(answer=held.new_key(), row=0)
        table = held.answered(body.query)
    elif (table := held.kept((at := _Offset.read(body.page)).answer, body.query)) is None:
        raise Gone("the server does not have this query's answer any more. Ask again, without page.")
    following = _Offset(answer=at.answer, row=min(at.row + body.limit, len(table)))
    if has_more := following.row < len(table):
        held.keep(at.answer, body.query, table)
    names = unique_names(table.column_names)
    columns = (
        json_values(it.combine_chunks()) for it in table.slice(min(at.row, len(table)), body.limit).columns
    )
    items = [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]
    return Answer(columns=names, total=len(table), items=items, next=following.text() if has_more else None)
