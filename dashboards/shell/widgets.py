"""Small parts of pages. Those that change the address are wired up by assets/address.js."""

from collections.abc import Iterable, Sequence
from typing import Any
from urllib.parse import urlencode

import numpy as np
from dash.development.base_component import Component

_SPARKLINE_BARS = 120


class Tag(Component):
    """An HTML element with no callback. Lists hold hundreds, and `dash.html` checks each at length."""

    def __init__(self, name: str, children: Any = None, **props: Any) -> None:
        vars(self).update(props, children=children, disable_n_clicks=True, _type=name)

    def __repr__(self) -> str:
        return repr(self.to_plotly_json())

    def to_plotly_json(self) -> dict[str, Any]:
        props = dict(vars(self))
        return {"type": props.pop("_type"), "namespace": "dash_html_components", "props": props}


def change(**parameters: object) -> str:
    """A change to the address. An empty value removes its parameter."""
    return urlencode(parameters)


def link(children: Any, to: str, kind: str = "link", **props: Any) -> Component:
    """A button that makes a `change`."""
    return Tag("Button", children, className=kind, type="button", **{"data-change": to}, **props)


def control(parameter: str, default: str = "") -> dict[str, str]:
    """The id for a control whose `value` is to be kept equal to a parameter of the address."""
    return {"parameter": parameter, "default": default}


def box(children: Any, kind: str) -> Component:
    return Tag("Div", children, className=kind)


def text(children: Any, kind: str = "") -> Component:
    return Tag("Span", children, className=kind)


def icon(name: str) -> Component:
    return Tag("Span", className="icon", style={"maskImage": f"url(/assets/icons/{name}.svg)"})


def labelled(label: str) -> dict[str, Any]:
    return {"aria-label": label}


def table(head: Sequence[Any], rows: Iterable[Sequence[Any]], numbers: Sequence[int] = ()) -> Component:
    """`numbers` are the columns to align right."""

    def row(cell: str, values: Sequence[Any]) -> Component:
        kinds = ["number" if column in numbers else "" for column in range(len(values))]
        return Tag("Tr", [Tag(cell, each, className=kind) for each, kind in zip(values, kinds, strict=True)])

    body = Tag("Tbody", [row("Td", each) for each in rows])
    return box(Tag("Table", [Tag("Thead", row("Th", head)), body]), "table")


def sparkline(values: Sequence[float], label: str) -> Component:
    """Bars in the colour of the text. Many values are shown by the highest of each run."""
    count = min(len(values), _SPARKLINE_BARS)
    heights = np.maximum.reduceat(values, np.arange(count) * len(values) // count)
    heights = np.ceil(heights / (heights.max() or 1) * 20).clip(0.6)
    bars = "".join(f"M{x}.1 20v-{height:g}h.8V20z" for x, height in enumerate(heights.tolist()))
    frame = f"xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {count} 20' preserveAspectRatio='none'"
    image = f"<svg {frame}><path d='{bars}'/></svg>"
    style = {"maskImage": f'url("data:image/svg+xml,{image}")'}
    return Tag("Span", className="sparkline", style=style, role="img", title=label)
