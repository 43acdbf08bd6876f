"""The chart of one aggregate, with its error bars."""

from collections.abc import Sequence
from math import log10
from typing import Any

from dashboards.shell import charts
from dashboards.shell.charts import Figure, Trace, plain, plot, tip, titled, translucent
from dashboards.shell.panels import Blank
from dashboards.shell.words import percent, shortened
from dashboards.sql.marks import Arrangement, Mark, arranged, keys_of, marks_at
from vastream.sql.online.step import Step

_COLOURS = (charts.BLUE, charts.ORANGE, charts.GREEN, charts.PURPLE, charts.RED, charts.GREY)
_SYMBOLS = ("circle", "square", "diamond", "cross", "x", "star")
# With more marks than this, they are drawn finer.
_CROWD = 60


def estimates(steps: Sequence[Step], measure: str) -> tuple[Figure, str]:
    """Of the last step, with a remark on what it leaves out."""
    last = steps[-1]
    if last.rows.height == 1 and not keys_of(last):
        return _by_step(steps, measure), "The estimate at each step." if len(steps) > 1 else ""
    layout = arranged(last, measure)
    if not layout.marks:
        raise Blank(f"No row has a number for {measure}{'' if last.is_exact else ' so far'}.")
    remarks = [f"{len(layout.marks):,} of {last.rows.height:,} rows."] * (
        len(layout.marks) < last.rows.height
    )
    # Those of several lines would lie on each other.
    first = (
        {}
        if last.is_exact or (layout.legend and layout.kind != "names")
        else _first_intervals(steps[:-1], measure, layout.marks)
    )
    if first:
        remarks.append("Pale bars are the first intervals.")
    if any((each.low is None) != (each.high is None) for each in layout.marks):
        remarks.append("A triangle is a bound, and points to where the answer lies.")
    if any(each.low is None and each.high is None for each in layout.marks):
        remarks.append("A hollow mark has no interval.")
    return _by_key(layout, measure, first), " ".join(remarks)


def _by_step(steps: Sequence[Step], measure: str) -> Figure:
    """One number makes no chart, but its course does."""
    found = [(it, marks_at(it, measure, [0])[0]) for it in steps if it.rows.height and measure in it.rows]
    marks = [
        mark._replace(keys=(f"{percent(step.fraction)} of the rows",), place=100 * step.fraction)
        for step, mark in found
        if mark and step.fraction > 0
    ]
    if not marks:
        raise Blank(f"There is no number for {measure}{'' if steps[-1].is_exact else ' so far'}.")
    seen = titled("Rows seen", type="log", ticksuffix="%", dtick=1, exponentformat="none")
    seen["range"] = [min(log10(marks[0].place), 1) - 0.15, 2.15]
    trace = _trace(marks, measure, 0, "y", is_joined=True)
    return plot([trace], seen, titled(_label(measure, 40)), showlegend=False)


def _by_key(layout: Arrangement, measure: str, first: dict[tuple[str, ...], Mark]) -> Figure:
    series = sorted({each.series for each in layout.marks})
    by_name, is_fine = layout.kind == "names", len(layout.marks) > _CROWD
    along, traces, pale = "x" if by_name else "y", [], []
    for at, name in enumerate(series):
        marks = [each for each in layout.marks if each.series == name]
        if by_name:
            aside = 0.7 * (at - (len(series) - 1) / 2) / len(series)
            marks = [each._replace(place=each.place + aside) for each in marks]
        trace = _trace(marks, measure, at, along, is_joined=not by_name, is_fine=is_fine)
        traces.append(trace | {"name": _label(name, 30)})
        pale += [first[each.keys]._replace(place=each.place) for each in marks if each.keys in first]
    if pale:
        traces.append(_pale(pale, along, is_fine))
    values = titled(_label(measure, 40), **_held(layout.marks, pale))
    legend = {
        "orientation": "h",
        "x": 0,
        "y": 1,
        "yanchor": "bottom",
        "title": {"text": _label(layout.legend, 30)},
    }
    looks = {"showlegend": bool(layout.legend), "legend": legend}
    if not by_name:
        keys = titled(_label(layout.axis, 40) + " (UTC)" * (layout.kind == "date"), type=layout.kind)
        return plot(traces, keys, values, **looks)
    ticks = {"tickvals": list(range(len(layout.names))), "ticktext": [_label(it, 24) for it in layout.names]}
    names = titled(_label(layout.axis, 40), range=[len(layout.names) - 0.4, -0.6], **ticks)
    return plot(traces, values, names, **looks)


def _trace(
    marks: Sequence[Mark], measure: str, series: int, along: str, *, is_joined: bool, is_fine: bool = False
) -> Trace:
    """`along` is the axis of the values."""
    colour, (less, more) = _COLOURS[series], ("left", "right") if along == "x" else ("down", "up")

    def symbol(mark: Mark) -> str:
        if mark.low is None:
            return f"{_SYMBOLS[series]}-open" if mark.high is None else f"triangle-{less}"
        return f"triangle-{more}" if mark.high is None else _SYMBOLS[series]

    has_bars = any(it.low is not None and it.high is not None and it.low < it.high for it in marks)
    look = {"color": colour, "thickness": 1 if is_fine else 2, "width": 0 if is_fine else 3}
    return _points(marks, along, look | {"visible": has_bars}) | {
        "mode": "lines+markers" if is_joined else "markers",
        "line": {"color": translucent(colour, 0.45), "width": 1},
        "marker": {"color": colour, "size": 4 if is_fine else 7, "symbol": list(map(symbol, marks))},
        "hovertext": [tip(shortened(", ".join(it.keys), 60), f"{measure}: {it.said}") for it in marks],
    }


def _pale(marks: Sequence[Mark], along: str, is_fine: bool) -> Trace:
    look = {"color": translucent(charts.GREY, 0.25), "thickness": 2 if is_fine else 7, "width": 0}
    unseen = {"mode": "markers", "marker": {"color": translucent(charts.GREY, 0)}, "hoverinfo": "skip"}
    return _points(marks, along, look) | unseen | {"showlegend": False, "zorder": -1}


def _points(marks: Sequence[Mark], along: str, look: dict[str, Any]) -> Trace:
    reaches = [
        (None, None) if it.low is None or it.high is None else (it.value - it.low, it.high - it.value)
        for it in marks
    ]
    bars = {"arrayminus": [it for it, _ in reaches], "array": [it for _, it in reaches], "symmetric": False}
    return {
        "type": "scatter",
        along: [each.value for each in marks],
        "y" if along == "x" else "x": [each.place for each in marks],
        f"error_{along}": bars | look,
    }


def _first_intervals(steps: Sequence[Step], measure: str, now: Sequence[Mark]) -> dict[tuple[str, ...], Mark]:
    """Of the first step that had one for most of the marks."""
    for step in steps:
        if measure not in step.methods or not keys_of(step):
            break
        bounded = step.low[measure].is_not_null() & step.high[measure].is_not_null()
        if bounded.sum() >= 0.8 * len(now):
            return {it.keys: it for it in marks_at(step, measure, bounded.arg_true().to_list()) if it}
    return {}


def _held(marks: Sequence[Mark], pale: Sequence[Mark]) -> dict[str, Any]:
    """An axis that followed the bars would hide that they tighten. The wildest first ones may run off it."""
    early = sorted(end for each in pale for end in (each.low, each.high) if end is not None)
    if not early:
        return {}
    ends = [end for each in marks for end in (each.low, each.value, each.high) if end is not None]
    ends += [early[len(early) // 6], early[-1 - len(early) // 6]]
    room = (max(ends) - min(ends)) / 25
    return {"range": [min(ends) - room, max(ends) + room]} if room else {}


def _label(text: str, most: int) -> str:
    return plain(shortened(text, most))
