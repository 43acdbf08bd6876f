"""Small parts of pages. Those that change the address are wired up by assets/address.js."""

from collections.abc import Iterable, Sequence
from typing import Any
from urllib.parse import urlencode

import numpy as np
from dash import html
from dash.development.base_component import Component

_SPARKLINE_BARS = 120


def change(**parameters: object) -> str:
    """A change to the address. An empty value removes its parameter."""
    return urlencode(parameters)


def link(children: Any, to: str, kind: str = "link", **props: Any) -> Component:
    """A button that makes a `change`."""
    wiring: dict[str, Any] = {"data-change": to}
    return html.Button(children, className=kind, type="button", disable_n_clicks=True, **wiring, **props)


def control(parameter: str, default: str = "") -> dict[str, str]:
    """The id for a control whose `value` is to be kept equal to a parameter of the address."""
    return {"parameter": parameter, "default": default}


def box(children: Any, kind: str) -> Component:
    return html.Div(children, className=kind, disable_n_clicks=True)


def text(children: Any, kind: str = "") -> Component:
    return html.Span(children, className=kind, disable_n_clicks=True)


def icon(name: str) -> Component:
    return html.Span(className="icon", style={"maskImage": f"url(/assets/icons/{name}.svg)"})


def labelled(label: str) -> dict[str, Any]:
    return {"aria-label": label}


def table(head: Sequence[Any], rows: Iterable[Sequence[Any]], numbers: Sequence[int] = ()) -> Component:
    """`numbers` are the columns to align right."""

    def row(cell: Any, values: Sequence[Any]) -> Component:
        kinds = ["number" if column in numbers else "" for column in range(len(values))]
        cells = [
            cell(each, className=kind, disable_n_clicks=True)
            for each, kind in zip(values, kinds, strict=True)
        ]
        return html.Tr(cells, disable_n_clicks=True)

    body = html.Tbody([row(html.Td, each) for each in rows], disable_n_clicks=True)
    return box(html.Table([html.Thead(row(html.Th, head)), body], disable_n_clicks=True), "table")


def sparkline(values: Sequence[float], label: str) -> Component:
    """Bars in the colour of the text. Many values are shown by the highest of each run."""
    count = min(len(values), _SPARKLINE_BARS)
    heights = np.maximum.reduceat(values, np.arange(count) * len(values) // count)
    heights = np.ceil(heights / (heights.max() or 1) * 20).clip(0.6)
    bars = "".join(f"M{x}.1 20v-{height:g}h.8V20z" for x, height in enumerate(heights.tolist()))
    frame = f"xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {count} 20' preserveAspectRatio='none'"
    image = f"<svg {frame}><path d='{bars}'/></svg>"
    style = {"maskImage": f'url("data:image/svg+xml,{image}")'}
    return html.Span(className="sparkline", style=style, role="img", title=label, disable_n_clicks=True)
