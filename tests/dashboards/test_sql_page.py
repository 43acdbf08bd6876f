"""Whatever an answer holds, its table and charts are drawn within the screen's bounds, or say why not."""

import json
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime

import polars as pl
import pytest
from plotly.io.json import to_json_plotly

from dashboards.shell.panels import Blank
from dashboards.sql.convergence import convergence
from dashboards.sql.estimates import estimates
from dashboards.sql.marks import MAX_NAMES, MAX_POINTS, MAX_SERIES, measures
from dashboards.sql.results import PAGE_ROWS, results
from dashboards.sql.status import fault
from vastream.core.errors import InputError
from vastream.sql.online.step import Step
from vastream.tasks.tables import ask


def step(keys, values, reach=1.0, number=1, **others):
    rows = pl.DataFrame({**keys, "v": values})
    low, high = (rows.select(v=pl.col("v").cast(pl.Float64) + by) for by in (-reach, reach))
    notes, fraction = pl.Series([None] * rows.height, dtype=pl.String), number / 10 if reach else 1
    made = Step(rows, low, high, {"v": "closed form"}, notes, fraction, number, seconds=number / 4)
    return replace(made, **others)


def cells(parts):
    def said(part):
        if isinstance(part, dict):
            return said(part["props"]["children"])
        return "".join(map(said, part)) if isinstance(part, list) else part or ""

    _, body = json.loads(to_json_plotly(parts))[0]["props"]["children"]["props"]["children"]
    return [list(map(said, row["props"]["children"])) for row in body["props"]["children"]]


def test_one_number_is_drawn_at_each_step():
    [trace] = estimates([step({}, [9.0], 4), step({}, [10.0], 1, number=2)], "v")[0]["data"]
    assert (trace["x"], trace["y"], trace["error_y"]["array"]) == ([10, 20], [9, 10], [4, 1])


def test_the_axis_stays_while_bars_tighten_over_their_first_selves():
    steps = [step({"k": ["a", "b"]}, [10.0, 11.0], 8), step({"k": ["b", "a"]}, [12.0, 10.0], 1)]
    figure, remark = estimates(steps, "v")
    now, pale = figure["data"]
    assert (now["error_x"]["array"], pale["error_x"]["array"], pale["x"]) == ([1, 1], [8, 8], [11, 10])
    low, high = figure["layout"]["xaxis"]["range"]
    assert (low < 2, high > 19, "first intervals" in remark) == (True, True, True)


def test_a_bound_is_a_triangle_and_a_sign_with_no_interval():
    bounded = step({"k": ["a"]}, [7], methods={"v": "bound"})
    bounded = replace(bounded, low=bounded.rows.select("v"), high=pl.DataFrame({"v": [None]}))
    [trace] = estimates([bounded], "v")[0]["data"]
    assert (trace["marker"]["symbol"], trace["error_x"]["visible"]) == (["triangle-right"], False)
    assert cells(results(bounded)) == [["a", "≥ 7"]]
    assert cells(results(replace(bounded, low=bounded.high, high=bounded.low))) == [["a", "≤ 7"]]


def test_a_row_has_its_interval_or_says_why_not():
    both = step({"year": [2024, 2025]}, [1234.5678, 9.87654], 1.5, notes=pl.Series([None, "too few rows"]))
    both = replace(both, low=pl.DataFrame({"v": [1233.0, None]}), high=pl.DataFrame({"v": [1236.0, None]}))
    assert cells(results(both)) == [
        ["2024", "1,234.6", "1,233.0 to 1,236.0", ""],
        ["2025", "≈ 9.877", "none yet", "too few rows"],
    ]


def test_a_time_goes_along_the_axis_and_the_other_key_makes_series():
    days = [date(2024, 1, day) for day in (2, 1, 2, 1)]
    figure, _ = estimates([step({"k": ["a", "a", "b", "b"], "day": days}, [1.0, 2.0, 3.0, 4.0])], "v")
    assert [(it["name"], it["x"][0], it["y"]) for it in figure["data"]] == [
        ("a", "2024-01-01", [2, 1]),
        ("b", "2024-01-01", [4, 3]),
    ]


def test_what_is_sent_is_bounded_by_the_screen():
    count = range(20_000)
    names, values = [f"name {n // 10}" for n in count], list(map(float, count))
    for keys, most in [
        ({"k": names}, MAX_NAMES),
        ({"k": values}, MAX_POINTS),
        ({"k": names, "of": [f"{n % 10}" for n in count]}, MAX_NAMES * MAX_SERIES),
        ({"k": values, "of": names}, MAX_POINTS),
    ]:
        figure, remark = estimates([step(keys, values)], "v")
        assert 0 < sum(len(each["x"]) for each in figure["data"]) <= most
        assert (len(figure["data"]) <= MAX_SERIES, "of 20,000 rows" in remark) == (True, True)
    pages = [cells(results(step({"k": values}, values), row)) for row in ("", "70", "99999", "-1", "²")]
    assert [(len(it), it[0][0]) for it in pages] == [(PAGE_ROWS, it) for it in ("0", "50", "19950", "0", "0")]


def test_users_text_stays_text_in_a_chart():
    tag = "<a href='x'>"
    marked = step({tag: [tag, "b"], "of": [tag, tag]}, [1.0, 2.0])
    assert "<a" not in json.dumps(estimates([marked], "v")[0])


ODD = {
    "nothing": pl.Series([None] * 3, dtype=pl.Float64),
    "floats": [float("nan"), float("inf"), 1.7e308],
    "ids": [2**63 - 1, -(2**63), None],
    "sums": pl.Series([2**100, -5, 0], dtype=pl.Int128),
    "texts": ["", None, "é" * 100_000],
    "truths": [True, False, None],
    "days": pl.Series([-800_000, 2**31 - 1, 0]).cast(pl.Date),
    "times": [datetime(year, 1, 1, tzinfo=UTC) for year in (1, 2024, 9999)],
    "far times": pl.Series([2**63 - 1, -(2**63) + 1, 0]).cast(pl.Datetime("us", "UTC")),
}


@pytest.mark.parametrize("name", ODD)
def test_any_key_can_be_shown(name):
    for keys in ({"k": ODD[name]}, {"row": ODD[name], "x": [0.5, 1.5, 2.5]}):
        steps = [step(keys, [1.0, float("nan"), 3.0], reach) for reach in (2, 1)]
        assert len(to_json_plotly(results(steps[-1]))) < 10_000
        with suppress(Blank):
            assert len(to_json_plotly(estimates(steps, "v")[0])) < 10_000


def test_an_exact_answer_is_charted_if_its_rows_are_groups():
    unknown = {"methods": {}, "low": pl.DataFrame(), "high": pl.DataFrame()}
    groups, records = (step({"k": keys}, [1, 2], 0, **unknown) for keys in (["a", "b"], ["a", "a"]))
    assert (measures(groups), measures(records)) == (["v"], [])
    assert estimates([groups], "v")[0]["data"][0]["x"] == [1, 2]


def test_the_error_is_plotted_with_its_goal_and_its_end():
    steps = [step({}, [0.0]), step({}, [100.0], 4, 2), step({}, [100.0], 0, 4)]
    errors, goal, end = convergence(steps, 0.01)["data"]
    assert (errors["x"], errors["y"], goal["y"], end["name"]) == ([0.5], [4], [1, 1], "Exact at 1.00 s")
    with pytest.raises(Blank, match="No step has had an interval"):
        convergence(steps[:1], None)


@pytest.mark.parametrize("before", ["", "1,\n\t2, ", "'é😀', '東京', ", "1 + 2, " * 60])
def test_a_messages_caret_is_found_in_the_query(before):
    query = f"SELECT {before}nope{', 3' * 60}"
    with pytest.raises(InputError) as refusal, ask(query, {}):
        pass
    assert fault(query, str(refusal.value)) == query.index("nope")
