"""What the views say, against the same rows counted and sorted by plain Python."""

from bisect import bisect_right
from collections import Counter
from math import isfinite
from statistics import fmean, stdev

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.sketches.views import FIELDS, comparable, random_view, steps
from tests.tables.stored import COLUMNS, append, create
from vastream.sketches import sheet, summary
from vastream.sketches.bins import Categories
from vastream.sketches.edges import round_edges
from vastream.sketches.order import Order
from vastream.sketches.summary import Summary
from vastream.sketches.tally import Tally
from vastream.sketches.timeline import COLUMNS as SCREEN
from vastream.sketches.timeline import MOST_SPANS, Timeline
from vastream.sql.views import Lineage, Match, Sample
from vastream.tables.column import ordered
from vastream.tables.conditions import Sampled
from vastream.tables.duck import Field
from vastream.tables.table import schema_of
from vastream.tasks.explore import axes
from vastream.tasks.explore.charts import TOP, Chart, plan
from vastream.tasks.explore.paging import PAGE_ROWS, Sheet, plan_page
from vastream.tasks.explore.view import View

SEEDS, NAMES = st.integers(0, 1_000), st.sampled_from(list(COLUMNS))


def picture(view, planned):
    return planned.picture(view.result(planned.sketch))


def table_of(folder, columns, types):
    return create(folder / "t", pa.table(columns, schema_of(types)), (), 1 << 16, types)


def viewed(table, *path):
    return View.of(table, Lineage(table="t", steps=path))


def bin_of(value, bins):
    if value is None:
        return 0
    if isinstance(bins, Categories):
        return [*map(ordered, bins.values), ordered(value)].index(ordered(value)) + 1
    if isinstance(value, float) and not isfinite(value):
        return bins.size - 1
    at = bisect_right([each for each in bins.edges if each is not None], value)
    assert 0 < at < bins.size - 1, "the axis does not reach it"
    return at


@settings(max_examples=20)
@given(SEEDS, steps(), st.lists(NAMES, min_size=1, max_size=3), st.sampled_from(["histogram", "top"]))
def test_charts_count_each_row_in_its_bin(tmp_path_factory, seed, path, names, kind):
    view, columns = random_view(tmp_path_factory.mktemp("charts"), seed, path)
    plans = [plan(view, Chart(kind=kind, columns=names[:1]), "".join(names[1:2]))]
    plans += [plan(view, Chart(kind="heat", columns=names))] if names[1:] else []
    for found in (picture(view, each) for each in plans):
        cells = ([bin_of(value, axis.bins) for value in columns[axis.column]] for axis in found.axes)
        counts = found.value.counts
        assert {tuple(at): counts[*at] for at in np.argwhere(counts)} == Counter(zip(*cells, strict=True))


@pytest.mark.parametrize("counted", [axes.MAX_COUNTED, 0], ids=["exactly", "by candidates"])
@settings(max_examples=20)
@given(SEEDS, steps())
def test_the_commonest_values_are_the_commonest(tmp_path_factory, counted, seed, path):
    view, columns = random_view(tmp_path_factory.mktemp("top"), seed, path)
    name = "name" if counted else "country"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(axes, "MAX_COUNTED", counted)
        found = picture(view, plan(view, Chart(kind="top", columns=[name])))
    counts = Counter(each for each in columns[name] if each is not None)
    assert list(found.axes[0].bins.values) == sorted(counts, key=lambda each: (-counts[each], each))[:TOP]


@settings(max_examples=20)
@given(SEEDS, steps(), NAMES)
def test_a_summary_has_the_column_s_facts(tmp_path_factory, seed, path, name):
    view, columns = random_view(tmp_path_factory.mktemp("summary"), seed, path)
    found, values = view.result(Summary(FIELDS[name])), [each for each in columns[name] if each is not None]
    assert (found.rows, found.empty) == (len(columns[name]), len(columns[name]) - len(values))
    assert found.distinct == len(set(map(ordered, values)))
    values.sort(key=ordered)
    assert comparable(found.ends) == comparable(values[:1] + values[-1:])
    if name in ("n", "x") and len(finite := [each for each in values if isfinite(each)]) > 1:
        assert (found.mean, found.deviation) == pytest.approx((fmean(finite), stdev(finite)), abs=1e-3)


def test_many_different_values_are_counted_within_the_stated_error(tmp_path):
    table = table_of(tmp_path, {"n": np.arange(300_000) * 7}, {"n": "integer"})
    found = viewed(append(table, pa.table({"n": np.arange(200_000) * 14}), 1 << 16)).result(
        Summary(FIELDS["n"])
    )
    assert not found.is_exact
    assert found.distinct == pytest.approx(350_000, rel=3 / summary.KEPT_HASHES**0.5)


@settings(max_examples=20)
@given(SEEDS, steps(), st.dictionaries(NAMES, st.booleans(), min_size=1, max_size=3))
def test_pages_give_every_row_once_in_order_and_lead_back(tmp_path_factory, seed, path, sort):
    view, columns = random_view(tmp_path_factory.mktemp("pages"), seed, path)
    rows = list(zip(*(columns[name] for name in sort), strict=True))
    for at, descending in reversed(list(enumerate(sort.values()))):
        rows.sort(key=lambda row: ordered(row[at]) if row[at] is not None else (2,), reverse=descending)
        rows.sort(key=lambda row: row[at] is None)

    def page(**where):
        return picture(view, plan_page(view, Sheet(tuple(sort), tuple(sort.items()), **where))).value.page

    pages, paged = [page()], []
    while pages[-1].rows[PAGE_ROWS:]:
        pages.append(page(row=pages[-1].rows[PAGE_ROWS].place))
    for each in pages:
        assert (each.before, each.total) == (len(paged), len(rows))
        paged += [row.values for row in each.rows[:PAGE_ROWS] for _ in range(row.copies)]
    assert comparable(paged) == comparable(rows)
    assert len({tuple(comparable(row)) for row in rows}) == sum(len(it.rows[:PAGE_ROWS]) for it in pages)
    if pages[1:]:
        assert comparable(page(row=pages[-1].rows[0].place, back=True)) == comparable(pages[-2])
    assert comparable([each.values for each in page(share=1).rows[-1:]]) == comparable(rows[-1:])


def test_find_goes_from_match_to_match_and_round_again(tmp_path):
    view = viewed(table_of(tmp_path, {"w": ["oak", "ash", "Boat", "elm", "goat"]}, {"w": "text"}))
    place, found = None, []
    for again in (False, True, True, True):
        sought = Sheet(("w",), row=place, find=Match(text="OA"), again=again)
        first = picture(view, plan_page(view, sought)).value.page.rows[0]
        place, found = first.place, [*found, *first.values]
    assert found == ["Boat", "goat", "oak", "Boat"]
    assert not picture(view, plan_page(view, Sheet(("w",), find=Match(text="yew")))).value.is_found


def test_the_scroll_bar_lands_within_a_pixel(tmp_path):
    """On rows that are stored in order, where a few whole chunks would be no sample at all."""
    rows = 2_000_000
    view = viewed(table_of(tmp_path, {"n": np.arange(rows)}, {"n": "integer"}))
    share, order, worst = sheet.sampled_share(rows), Order((Field.of("n"),), (False,)), []
    assert share < 0.4
    for seed in range(8):
        marks = view.narrowed(Sampled(share, seed)).result(sheet.Marks(order))
        pixels = np.arange(sheet.PIXELS + 1) / sheet.PIXELS
        worst.append(max(abs(sheet.row_at(marks, each).values[0] / rows - each) for each in pixels))
    assert 0 < max(worst) < 1 / sheet.PIXELS


def test_a_sample_is_about_its_share_and_the_same_each_time(tmp_path):
    table = table_of(tmp_path, {"n": np.arange(100_000)}, {"n": "integer"})
    tenth, other = Sample(share=0.1), Sample(share=0.1, seed=1)
    counts = [
        int(viewed(table, *each).result(Tally()).counts) for each in ([tenth], [tenth] * 2, [tenth, other])
    ]
    assert counts == [pytest.approx(10_000, rel=0.04), counts[0], pytest.approx(1_000, rel=0.12)]


def test_a_timeline_lists_few_spans_and_counts_many(tmp_path):
    starts = np.arange(MOST_SPANS + 1)
    spans = {"start": starts, "end": starts + 2, "lane": ["a"] * len(starts)}
    view = viewed(table_of(tmp_path, spans, {"start": "integer", "end": "integer", "lane": "text"}))
    lanes = Categories(Field.of("lane"), ("a",))
    near, far = (
        view.result(Timeline(Field.of("start"), Field.of("end"), lanes, lanes, 0, high))
        for high in (SCREEN, 1_000)
    )
    assert [each[:2] for each in near.spans] == [(each, each + 2) for each in range(SCREEN + 1)]
    assert near.busy[1, 1, :4].tolist() == [1, 2, 3, 3]
    assert (far.spans, far.total) == ([], MOST_SPANS + 1)


_WHOLE = st.integers(-(2**63), 2**63 - 1)
_RANGES = {
    "integer": _WHOLE,
    "number": st.floats(allow_nan=False, allow_infinity=False),
    "time": st.integers(-(2**55), 2**57),
    "date": st.integers(-700_000, 2_900_000),
}


@pytest.mark.parametrize("kind", _RANGES)
@given(st.data(), st.integers(2, 60))
def test_edges_rise_and_take_in_the_range(kind, data, most):
    low, high = sorted(data.draw(st.lists(_RANGES[kind], min_size=2, max_size=2)))
    edges = round_edges(low, high, kind, most)
    assert edges[0] <= low <= high < edges[-1]
    assert list(edges) == sorted(set(edges))
    assert len(edges) <= most + 1
