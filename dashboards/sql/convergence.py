"""The chart of error against time."""

import math
from collections.abc import Sequence

from dashboards.shell.charts import BLUE, GREEN, ORANGE, Figure, Trace, plot, tip, titled
from dashboards.shell.panels import Blank
from dashboards.shell.words import percent
from dashboards.sql.words import relative, took
from vastream.core.wording import counted
from vastream.sql.online.step import Step


def convergence(steps: Sequence[Step], goal: float | None) -> Figure:
    last, errors = steps[-1], [(each, error) for each in steps if (error := each.error)]
    if not errors:
        if steps[0].error == 0:
            raise Blank("Even the first estimate had no error.")
        tense = "had" if last.is_exact else "has had"
        raise Blank(f"No step {tense} an interval for every row, so there is no error to plot.")
    traces: list[Trace] = [
        {
            "x": [step.seconds for step, _ in errors],
            "y": [100 * error for _, error in errors],
            "mode": "lines+markers",
            "marker": {"color": BLUE, "size": 7},
            "hovertext": [_tip(step, error) for step, error in errors],
            "showlegend": False,
        }
    ]
    heights = [*traces[0]["y"], *([100 * goal] if goal else [])]
    low, high, end = min(heights) / 1.5, max(heights) * 1.5, last.seconds * 1.05
    if goal:
        traces.append(_rule(f"Stop at {relative(goal)}", [0, end], [100 * goal] * 2, ORANGE, "dash"))
    if last.is_exact:
        # No error at all has no place on this scale.
        traces.append(_rule(f"Exact at {took(last.seconds)}", [last.seconds] * 2, [low, high], GREEN, "dot"))
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    ticks = [each * 10.0**power for power in decades for each in ((1, 2, 5) if high / low < 1e3 else (1,))]
    up = titled("Largest relative error", type="log", range=[math.log10(low), math.log10(high)])
    up |= {"tickvals": ticks, "ticktext": [relative(each / 100) for each in ticks]}
    return plot(traces, titled("Seconds", range=[0, end]), up)


def _rule(name: str, x: list[float], y: list[float], colour: str, dash: str) -> Trace:
    line = {"color": colour, "dash": dash, "width": 2}
    return {"name": name, "x": x, "y": y, "mode": "lines", "line": line, "hoverinfo": "skip"}


def _tip(step: Step, error: float) -> str:
    seen = f"Step {step.number}, {percent(step.fraction)} of the rows"
    uncertain = [counted(step.uncertain, "uncertain row")] if step.uncertain else []
    return tip(f"{relative(error)} after {took(step.seconds)}", seen, *uncertain)
