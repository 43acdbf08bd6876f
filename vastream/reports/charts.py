"""Charts as SVG. Each takes a small frame, whose column names are the axes' titles."""

import io
import warnings
from collections.abc import Iterator, Sequence
from threading import Lock
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from vastream.reports.outlines import outline
from vastream.reports.page import Html, cell_text, figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Okabe and Ito's palette, each colour with a shape and a dash of its own.
_COLOURS = ("#2b8cce", "#d55e00", "#009e73", "#8c96a3", "#e69f00", "#cc79a7", "#56b4e9", "#8d6e3f")
_SHAPES, _DASHES = "^XDosvP*", ("-", "--", "-.", ":")
_INK, _FAINT = "#1c2430", "#dfe3e8"
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "vastream",
    "text.parse_math": False,
    "font.size": 9,
    "text.color": _INK,
    "axes.edgecolor": _FAINT,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": _FAINT,
    "legend.frameon": False,
    "date.converter": "concise",
    "xtick.major.size": 0,
    "ytick.major.size": 0,
}
_LABEL_CHARACTERS = 42
# Beyond this, points are drawn as one picture, not one by one.
_MAX_SHAPES = 600
# Matplotlib's settings are global.
_drawing = Lock()


def bars(title: str, rows: pl.DataFrame) -> Html:
    """Labels, then one or more columns of values, from the top down."""
    labels, *series = rows.get_columns()

    def draw(axes: "Axes") -> None:
        thick = 0.8 / len(series)
        for at, values in enumerate(series):
            places = np.arange(rows.height) + (at + 0.5) * thick - 0.4
            drawn = axes.barh(
                places, values.fill_null(0), thick, color=_COLOURS[(0, 3, 4)[at % 3]], label=values.name
            )
            axes.bar_label(drawn, [cell_text(each) for each in values], padding=3, fontsize=8)
        axes.set_yticks(range(rows.height), [_clipped(each) for each in labels])
        axes.set(xlabel="" if series[1:] else series[0].name, ylim=(rows.height - 0.4, -0.6))
        axes.margins(x=0.12)
        axes.grid(axis="x")

    return _chart(title, draw, 0.9 + rows.height * (0.12 + 0.12 * len(series)), legend=len(series) > 1)


def lines(title: str, rows: pl.DataFrame) -> Html:
    """`x`, `y` and perhaps a column that tells the lines apart."""

    def draw(axes: "Axes") -> None:
        for at, name, part in _groups(rows, 2):
            x, y = (part[:, column].to_numpy() for column in (0, 1))
            dots = "." if part.height < 60 else ""
            axes.plot(x, y, color=_COLOURS[at % 8], linestyle=_DASHES[at % 4], marker=dots, label=name)
        axes.set(xlabel=rows.columns[0], ylabel=rows.columns[1])
        axes.grid(axis="y")

    return _chart(title, draw, 2.8, legend=rows.width > 2)


def histogram(title: str, rows: pl.DataFrame, x: str, *, logged: bool = False) -> Html:
    """The `low` and `high` end of each bin, and its count."""

    def draw(axes: "Axes") -> None:
        low, high, counts = (each.to_numpy() for each in rows.get_columns())
        axes.bar(low, counts, high - low, align="edge", color=_COLOURS[0], edgecolor="white", linewidth=0.5)
        axes.set(xlabel=x, ylabel=rows.columns[2], xscale="log" if logged else "linear")
        if logged:
            axes.xaxis.set_major_formatter("{x:g}")
            axes.xaxis.set_minor_formatter(_few if high.max() < 200 * low.min() else "")
        axes.grid(axis="y")

    return _chart(title, draw, 2.4)


def places(title: str, rows: pl.DataFrame, groups: Sequence[Any] = ()) -> Html:
    """Longitude, latitude and a group. The `groups` that may occur keep their looks from map to map."""
    rows = rows.drop_nulls()
    lon, lat = (rows[:, column].to_numpy() for column in (0, 1))
    room = max(np.ptp(lon), 2 * np.ptp(lat), 0.5) * 0.08 if rows.height else 0
    box = (lon.min() - room, lat.min() - room, lon.max() + room, lat.max() + room) if rows.height else None

    def draw(axes: "Axes") -> None:
        west, south, east, north = box or (-180, -60, 180, 80)
        land = outline("countries", west - 60, south - 30, east + 60, north + 30)
        axes.plot(
            *(np.array(land[each], float) for each in "xy"),
            color="#b9c1cb",
            linewidth=0.5,
            scalex=False,
            scaley=False,
        )
        for at, name, part in _groups(rows, 2, groups):
            many = part.height > _MAX_SHAPES
            look: Any = {"color": _COLOURS[at % 8], "marker": _SHAPES[at % 8], "linewidths": 0}
            axes.scatter(
                part[:, 0],
                part[:, 1],
                6 if many else 44,
                label=name,
                rasterized=many,
                zorder=3 - many,
                **look,
            )
        middle, half = (west + east) / 2, max(east - west, 2.2 * (north - south)) / 2
        axes.set(xlim=(middle - half, middle + half), xlabel="Longitude (°)", ylabel="Latitude (°)")
        axes.set_ylim((south + north) / 2 - half / 2.2, (south + north) / 2 + half / 2.2)

    return _chart(title, draw, 3.8, legend=rows.height > 0)


def _groups(
    rows: pl.DataFrame, column: int, known: Sequence[Any] = ()
) -> Iterator[tuple[int, str, pl.DataFrame]]:
    if rows.width <= column:
        yield 0, "", rows
        return
    for at, name in enumerate(known or rows[:, column].unique(maintain_order=True)):
        if (part := rows.filter(rows[:, column] == name)).height:
            yield at, _clipped(name), part


def _chart(title: str, draw: Any, height: float, *, legend: bool = False) -> Html:
    # Imported late, since every command that loads a pipeline comes by here.
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with _drawing, rc_context(_STYLE), warnings.catch_warnings():
        # The browser draws the text, in its own fonts.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        sheet = Figure(figsize=(8, height), layout="constrained", dpi=150)
        draw(sheet.add_subplot())
        if legend:
            widest = max(map(len, sheet.axes[0].get_legend_handles_labels()[1]), default=0)
            sheet.legend(loc="outside upper left", ncols=max(110 // (widest + 8), 1))
        sheet.savefig(
            text := io.StringIO(), format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    svg = text.getvalue()
    return figure(title, Html(svg[svg.index("<svg") :]))


def _clipped(label: object) -> str:
    text = "".join(each if each.isprintable() else " " for each in str(label)).lstrip("_")
    return text if len(text) <= _LABEL_CHARACTERS else text[: _LABEL_CHARACTERS - 1] + "…"


def _few(value: float, _: object) -> str:
    """Between the powers of ten, only the twos and fives are written."""
    return f"{value:g}" if f"{value:e}"[0] in "25" else ""
