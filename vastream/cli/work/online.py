"""Prints an online query's steps. A terminal shows only the newest, in place."""

import re
import sys
from collections.abc import Iterator
from itertools import chain
from typing import Any

import polars as pl
from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from vastream.cli.options import Format
from vastream.cli.output import cells, write
from vastream.cli.terminal import progress, tell
from vastream.core.errors import InputError, VastreamError
from vastream.core.wording import counted
from vastream.sql.online.step import NOTE, Step
from vastream.tasks.sql.query import Run

# The heading, the status and the prompt.
_OTHER_LINES = 5


def share(text: str | None) -> float | None:
    """
    >>> share("1%"), share("0,5 %"), share("0.02")
    (0.01, 0.005, 0.02)
    """
    if text is None:
        return None
    if found := re.fullmatch(r"\s*(\d+[.,]?\d*|[.,]\d+)\s*(%?)\s*", text):
        value = float(found[1].replace(",", ".")) / (100 if found[2] else 1)
        if value < 1:
            return value
    raise InputError(f'--error is a share of the estimate, such as 1% or 0.01, not "{text}".')


def write_steps(run: Run, format: Format, explain: bool) -> None:
    last: list[Step] = []

    def steps() -> Iterator[Step]:
        for step in run:
            if step.is_cut:
                raise InputError(f"the answer has more than {len(step.rows):,} rows. Ask without --online.")
            last[:] = [step]
            yield step

    if (first := next(rest := steps(), None)) is None:
        raise VastreamError("the time ran out before there was an answer. Give it more --seconds.")
    if format is Format.table and sys.stdout.isatty():
        _show_in_place(chain([first], rest))
    else:
        write((each.frame for each in chain([first], rest)), first.frame.schema, format, optional=[NOTE])
    for line in _closing(run, last[0], explain):
        tell(line)


def _show_in_place(steps: Iterator[Step]) -> None:
    progress("")
    with Live(console=(console := Console(highlight=False)), auto_refresh=False, transient=True) as live:
        try:
            for step in steps:
                live.update(_screen(step, max(console.height - _OTHER_LINES, 1)), refresh=True)
        finally:
            # Also after Ctrl-C, the newest answer stays, and with all its rows.
            live.stop()
            if step.is_exact:
                write([step.rows], step.rows.schema, Format.table)
            else:
                console.print(_screen(step, len(step.rows)))


def _screen(step: Step, most: int) -> Group:
    table, texts = Table(box=None, pad_edge=False), cells(step.rows.head(most))
    columns = [_estimates(step, it, most) if it in step.methods else texts[it] for it in texts.columns]
    for name, kind in step.rows.schema.items():
        heading = Text(cells(pl.DataFrame([[name]])).item())
        table.add_column(heading, justify="right" if kind.is_numeric() else "left", overflow="fold")
    for *row, note in zip(*columns, step.notes.head(most), strict=True):
        table.add_row(*map(Text, row), Text(note or "", style="dim"))
    more = f", {counted(len(step.rows) - most, 'more row')}" if len(step.rows) > most else ""
    error = "" if step.error is None else f", within {step.error:.2%}"
    status = f"{step.fraction:.1%} of the rows in {step.seconds:.1f} s{error}{more}"
    return Group(table, Text(status, style="dim"))


def _estimates(step: Step, name: str, most: int) -> list[str]:
    texts, ends = cells(step.rows.head(most))[name], (step.rows[name], step.low[name], step.high[name])
    return [_estimate(*each) for each in zip(texts, *ends, strict=False)]


def _estimate(text: str, value: Any, low: Any, high: Any) -> str:
    """
    >>> _estimate("", 1234.5678, 1233.2, 1235.9), _estimate("7", 7, 7, None)
    ('1,234.6 ± 1.4', '≥ 7')
    >>> _estimate("", 160, 90, 370)
    '160 (90 to 370)'
    """
    if low is None or high is None:
        return f"{'≥' if low is not None else '≤' if high is not None else '~'} {text}" if text else ""
    if low == high:
        return text
    reach = max(value - low, high - value)
    digits = 0 if isinstance(value, int) else max(1 - int(f"{reach:e}".partition("e")[2]), 0)
    if min(value - low, high - value) < 0.8 * reach:
        return f"{value:,.{digits}f} ({low:,.{digits}f} to {high:,.{digits}f})"
    return f"{value:,.{digits}f} ± {reach:,.{digits}f}"


def _closing(run: Run, last: Step, explain: bool) -> Iterator[str]:
    if last.why_exact:
        yield f"Answered exactly instead, since {last.why_exact}."
    elif not last.is_exact:
        yield f"Stopped at the {run.ended} limit, after {last.fraction:.1%} of the rows. Intervals are 95%."
    if last.rows.is_empty():
        yield "The answer has no rows." if last.is_exact else "No row of the answer has been seen yet."
    if explain and not last.why_exact:
        yield f"{counted(last.number, 'step')} in {last.seconds:.2f} s. Failed ranges: {last.recoveries}."
