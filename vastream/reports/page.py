"""A report's HTML. Text is escaped unless it is marked as `Html`."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

import polars as pl
from markupsafe import Markup as Html

from vastream.core.wording import figure as rounded

__all__ = ["Html", "cell_text", "document", "figure", "heading", "section", "table"]

MAX_ROWS = 25
_CELL_CHARACTERS = 200
_STYLE = Html("""
body { max-width: 880px; margin: 0 auto; padding: 24px 16px 48px; color: #1c2430; background: #fff;
  font: 15px/1.5 Inter, system-ui, sans-serif; overflow-wrap: anywhere; }
h1 { margin: 0 0 8px; font-size: 26px; }
h2 { margin: 32px 0 8px; padding-top: 16px; border-top: 1px solid #dfe3e8; font-size: 18px; }
a { margin-right: 16px; color: #1864ab; }
dl { display: grid; grid-template-columns: auto 1fr; gap: 0 16px; }
dt, th, .more { color: #5a6573; }
dd { margin: 0; }
figure { margin: 16px 0; overflow-x: auto; break-inside: avoid; }
figcaption { font-size: 14px; font-weight: 600; }
svg { width: 100%; min-width: 560px; height: auto; }
svg text { font-family: inherit !important; }
table { width: 100%; border-collapse: collapse; font-size: 13px; overflow-wrap: normal; }
th, td { padding: 4px 12px 4px 0; border-bottom: 1px solid #dfe3e8; text-align: left; vertical-align: top; }
.time { white-space: nowrap; }
.number { text-align: right; font-variant-numeric: tabular-nums; }
""")


def document(title: str, parts: Iterable[Html]) -> str:
    head = Html(
        '<!doctype html><html lang="en"><head><meta charset="utf-8"><link rel="icon" href="data:,">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        "<title>{}</title><style>{}</style></head>"
    ).format(title, _STYLE)
    return str(head + Html("<body>{}</body></html>").format(Html("\n").join(parts)))


def heading(title: str, facts: Mapping[str, object], links: Mapping[str, str]) -> Html:
    listed = Html().join(Html("<dt>{}</dt><dd>{}</dd>").format(*each) for each in facts.items() if each[1])
    ways = Html().join(Html('<a href="{1}">{0}</a>').format(*each) for each in links.items())
    return Html("<h1>{}</h1><dl>{}</dl><p>{}</p>").format(title, listed, ways)


def section(title: str, parts: Iterable[str]) -> Html:
    """Plain text makes a paragraph."""
    body = Html().join(each if isinstance(each, Html) else Html("<p>{}</p>").format(each) for each in parts)
    return Html("<section><h2>{}</h2>{}</section>").format(title, body)


def figure(title: str, content: Html) -> Html:
    return Html("<figure><figcaption>{}</figcaption>{}</figure>").format(title, content)


def table(title: str, rows: pl.DataFrame, most: int = MAX_ROWS) -> Html:
    kinds = ["number" if each.is_numeric() else "time" * each.is_temporal() for each in rows.dtypes]

    def row(tag: str, values: Iterable[Any]) -> Html:
        cell = Html('<{0} class="{1}">{2}</{0}>')
        cells = (cell.format(tag, kind, cell_text(each)) for kind, each in zip(kinds, values, strict=True))
        return Html("<tr>{}</tr>").format(Html().join(cells))

    body = Html().join([row("th", rows.columns), *(row("td", each) for each in rows.head(most).iter_rows())])
    more = Html('<p class="more">The first {} of {:,} rows.</p>').format(most, rows.height) * (
        rows.height > most
    )
    return figure(title, Html("<table>{}</table>{}").format(body, more))


def cell_text(value: Any) -> str:
    """
    >>> cell_text(None), cell_text(12345), cell_text(0.12345), cell_text(["a", "b"]), cell_text(True)
    ('', '12,345', '0.123', 'a, b', 'yes')
    """
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return rounded(value)
        case datetime():
            return f"{value:%Y-%m-%d %H:%M}"
        case list():
            return ", ".join(map(cell_text, value[:20]))
    return str(value)[:_CELL_CHARACTERS]
