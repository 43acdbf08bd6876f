"""Small parts of pages. Those that change the address are wired up by assets/address.js."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

import numpy as np
from dash import html
from dash.development.base_component import Component

# A select that cannot be emptied.
SELECT = {"allowDeselect": False, "checkIconPosition": "right", "rightSectionWidth": 26}
# A field whose text outlasts a redrawing, or a look at another phase.
KEPT = {"persistence": True, "persistence_type": "memory"}
_SPARKLINE_BARS = 120
# A state has the same colour on every page. Any other is grey.
_TONES = {
    **dict.fromkeys(("live", "done", "watching", "up"), "good"),
    **dict.fromkeys(("starting", "running", "replaying", "sending", "ready"), "cool"),
    **dict.fromkeys(("needs approval", "acknowledged", "muted", "stopped", "no worker"), "warm"),
    **dict.fromkeys(("firing", "failing", "failed", "interrupted", "stuck", "unreadable", "down"), "bad"),
}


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


def choice(children: Any, to: str, kind: str, is_chosen: bool, **props: Any) -> Component:
    """A link that is one of several."""
    return link(children, to, kind + " chosen" * is_chosen, **current(is_chosen), **props)


def tabs(
    parameter: str, titles: Mapping[Any, str], chosen: str, kind: str = "phase", default: str = ""
) -> list[Component]:
    """A choice for each value of a parameter. The `default` is left out of the address."""
    return [
        choice(title, change(**{parameter: value * (value != default)}), kind, value == chosen)
        for value, title in titles.items()
    ]


def way_out(label: str, to: str, kind: str = "button") -> Component:
    """The link that closes a form or a question. Escape presses it."""
    return link(label, to, kind, **{"data-escape": True})


def way(label: Any, address: str, kind: str = "button", **props: Any) -> Component:
    """To another page."""
    return Tag("A", label, href=address, className=kind, **props)


def download_button(address: str) -> Component:
    return way([icon("download"), text("Download CSV")], address)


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


def current(is_chosen: bool) -> dict[str, Any]:
    return {"aria-current": "true"} if is_chosen else {}


def badge(state: str) -> Component:
    return text(state, f"badge {_TONES.get(state, '')}")


def grid(id: str, cards: Sequence[Any]) -> Component:
    """A page's cards, which its style sheet places."""
    return html.Div(list(cards), id=id, className="board", disable_n_clicks=True)


def spot(id: dict[str, str], kind: str = "spot", first: Component | None = None) -> Component:
    """A place that a callback fills."""
    return html.Div(first, id=id, className=kind, disable_n_clicks=True)


def terms(facts: Mapping[str, Any]) -> Component:
    return Tag("Dl", [part for term, fact in facts.items() for part in (Tag("Dt", term), Tag("Dd", fact))])


def table(head: Sequence[Any], rows: Iterable[Sequence[Any]], numbers: Sequence[int] = ()) -> Component:
    """`numbers` are the columns to align right."""

    def row(cell: str, values: Sequence[Any]) -> Component:
        kinds = ["number" if column in numbers else "" for column in range(len(values))]
        cells = zip(values, kinds, strict=True)
        # An empty heading heads nothing.
        return Tag("Tr", [Tag("Td" if each == "" else cell, each, className=kind) for each, kind in cells])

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
