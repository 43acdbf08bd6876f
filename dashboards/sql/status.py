"""How far a run has got, why it ended, or what is wrong with its query."""

import re
from collections.abc import Sequence
from itertools import accumulate

from dash.development.base_component import Component
from rich.cells import get_character_cell_size

from dashboards.shell.widgets import Tag, box, labelled, text
from dashboards.shell.words import percent, sentence
from dashboards.sql.words import relative, took
from vastream.sql.online.step import Step
from vastream.tasks.sql.jobs import BUSY, MAX_SECONDS, Job

_STATES = {
    "running": ("Running", "cool"),
    "stopping": ("Stopping…", "warm"),
    "exact": ("Exact", "good"),
    "error": ("Reached the error asked for", "good"),
    "time": ("Stopped at the time limit", "warm"),
    "stopped": ("Stopped", "warm"),
    "abandoned": ("Stopped, since this page did not ask for a while", "warm"),
    "overdue": (f"Stopped after {MAX_SECONDS // 60} minutes, the longest that a query runs here", "warm"),
    "failed": ("Failed", "bad"),
}
_UNCERTAIN = "Rows that a subquery's estimate cannot decide yet. Each step looks at them again."
_RECOVERIES = "Times that a subquery's value left the range expected of it, and rows were decided anew."
_CARET = re.compile(r"^(LINE (\d+): (?:\.\.\.)?)(.*?)(?:\.\.\.)?\n( *)\^", re.MULTILINE)


def status(job: Job, state: str, steps: Sequence[Step], *, is_edited: bool) -> list[Component]:
    title, tone = _STATES[state]
    line: list[Component] = [Tag("Span", title, className=f"badge wraps {tone}", role="status")]
    is_busy, last = state in BUSY, steps[-1] if steps else None
    if state != "failed":
        line += (
            [*_facts(last), _fact("Time", took(job.elapsed))] if last else [_fact("Time", took(job.elapsed))]
        )
    if is_edited:
        line.append(text("This is of the query as it was last run.", "dim edited"))
    parts: list[Component] = [box(line, "line")]
    if job.problem and state == "failed":
        return [*parts, Tag("Pre", sentence(job.problem), className="problem", role="alert")]
    if last and last.why_exact:
        parts.append(box(f"It ran exactly, since {last.why_exact.rstrip('.')}.", "why"))
    seen = last.fraction if last else 0
    share = max(job.read, seen) if is_busy else seen
    # With no value it moves to and fro, for work that cannot be measured yet.
    value = {"value": f"{share:.3f}"} if share or not is_busy else {}
    return [*parts, Tag("Progress", max="1", className=tone, **value, **labelled("Rows read"))]


def _facts(step: Step) -> list[Component]:
    facts = [_fact("Rows seen", percent(step.fraction))]
    if not step.is_exact:
        error = "not known" if (widest := step.error) is None else relative(widest)
        facts.append(
            _fact("Error", error, "The furthest that a 95% interval reaches, as a share of its estimate.")
        )
    if not step.why_exact:
        facts.append(_fact("Step", f"{step.number:,}"))
        facts.append(_fact("Uncertain rows", f"{step.uncertain:,}", _UNCERTAIN))
        facts.append(_fact("Recoveries", f"{step.recoveries:,}", _RECOVERIES))
    return facts


def _fact(name: str, value: str, about: str = "") -> Component:
    return Tag("Span", [text(f"{name} ", "dim"), Tag("B", value)], className="fact", title=about)


def fault(query: str, message: str) -> int | None:
    r"""Where in the query a message's caret points. The message may have only a part of the line.

    >>> fault("SELECT 1,\n  cuont(*)", "no such function\nLINE 2:   cuont(*)\n          ^")
    12
    """
    lines = query.split("\n")
    if not (found := _CARET.search(message)) or not 0 < (number := int(found[2])) <= len(lines):
        return None
    start, along = lines[number - 1].find(found[3]), len(found[4]) - len(found[1])
    if start < 0 or along < 0:
        return None
    # The caret goes by the width of what is before it.
    before = sum(width <= along for width in accumulate(map(get_character_cell_size, found[3])))
    return sum(len(each) + 1 for each in lines[: number - 1]) + start + before
