"""How much of the table each step takes in."""

from bisect import bisect_left, bisect_right

from vastream.tables.draws import STORED_EDGES

# Past the stored sample each step touches every chunk, so there are few.
_EDGES = (*STORED_EDGES[1:], 1 / 8, 1 / 4, 1 / 2, 3 / 4, 1.0)
# The first step has a thousandth of the rows, within these bounds.
_FIRST_ROWS = (2_000, 50_000)
_LONGEST_LEAP = 16


def first_edge(rows: int) -> float:
    least, most = _FIRST_ROWS
    return _at_least(min(min(max(rows / 1_000, least), most) / rows, 1 / 4))


def next_edge(edge: float, error: float | None, goal: float | None) -> float:
    """The sample doubles, or grows to what the error that is asked for seems to need."""
    if edge >= STORED_EDGES[-1]:
        return _EDGES[bisect_right(_EDGES, edge)]
    growth = 2.0
    if goal:
        growth = min((error / goal) ** 2, _LONGEST_LEAP) if error else 4
    return min(_at_least(edge * max(growth * 0.999, 1.01)), STORED_EDGES[-1])


def _at_least(share: float) -> float:
    return _EDGES[bisect_left(_EDGES, min(share, 1))]
