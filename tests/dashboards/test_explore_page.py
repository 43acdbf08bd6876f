"""Whatever is in a table or an address, each picture is drawn or says why not."""

import json
from datetime import UTC, date, datetime

import polars as pl
import pytest
from flask import Flask
from plotly.io.json import to_json_plotly

from dashboards.explore import download
from dashboards.explore.address import Showing, lineage_of
from dashboards.explore.cards import card
from dashboards.explore.notes import legend
from dashboards.explore.scales import all_steps
from dashboards.explore.sheet import sheet
from dashboards.shell.panels import guarded
from vastream.core.errors import InputError
from vastream.sketches.tally import Tally
from vastream.sources.tables.cells import TableFormat
from vastream.tasks.explore.axes import any_axis
from vastream.tasks.explore.boards import Board
from vastream.tasks.explore.view import View
from vastream.tasks.tables import import_table

ODD = {
    "nothing": pl.Series([None] * 4, dtype=pl.Float64),
    "no text": pl.Series([None] * 4, dtype=pl.String),
    "same": [0.0] * 4,
    '^a "b" <i>.*$': [float("nan"), float("inf"), -1.7e308, 1.7e308],
    "far": [-1.7e308, 1.7e308, 0.0, 1.0],
    "blank": ["", " ", "", None],
    "tiny": [5e-324, 0.1, 0.1 + 2e-17, None],
    "id": [2**63 - 1, -(2**63), 1234567890123456789, 1234567890123456788],
    "zip": ["007", "é" * 999_999 + "x", "<b>x</b>", "é" * 1_000_000],
    "yes": [True, False, None, True],
    "day": [date(1, 1, 1), date(9999, 12, 31), None, date(2024, 2, 29)],
    "time": [datetime(year, 12, 31, 23, tzinfo=UTC) for year in (1, 1970, 2024, 9999)],
}


def imported(tmp_path, rows):
    rows.write_parquet(file := tmp_path / "rows.parquet")
    return import_table("t", [file], TableFormat(), warn=print)


def drawn(table, **given):
    query = {name: each if isinstance(each, str) else json.dumps(each) for name, each in given.items()}
    showing = Showing(query, lineage := lineage_of(query), View.of(table, lineage))
    board = Board(showing.view, showing.wish)
    assert board.done.wait(60)
    cards = [card(showing, each, board.drawn[each]) for each in showing.charts]
    rows = guarded(lambda: sheet(showing, board.drawn[showing.sheet]))
    return [to_json_plotly(each) for each in (*cards, legend(board.drawn, showing.wish.colour), rows)]


@pytest.mark.parametrize("rows", [0, 1, 4])
def test_odd_columns_draw_or_say_why_not(tmp_path, rows, caplog):
    table = imported(tmp_path, pl.DataFrame(ODD).head(rows))
    for name in table.schema.names:
        charts = [{"kind": kind, "columns": [name]} for kind in ("histogram", "top", "summary")]
        charts += [{"kind": "heat", "columns": [name, "id", name]}, {"kind": "map", "columns": [name, name]}]
        charts += [{"kind": "timeline", "columns": [name, name, "zip"]}]
        for parts in (drawn(table, charts=charts), drawn(table, charts=charts[:2], colour=name, at="0.5")):
            assert all(len(each) < 200_000 and "failed (" not in each for each in parts)
            assert all('"Graph"' in each or "blank" in each for each in parts[:2])
    assert drawn(table)
    assert not caplog.records


def test_long_ids_and_leading_zeros_stay_as_written(tmp_path):
    table = imported(tmp_path, pl.DataFrame(ODD))
    rows = drawn(table, steps=[{"do": "among", "column": "id", "values": ["1234567890123456789"]}])[-1]
    assert "Rows 1 to 1 of 1" in rows
    assert '"1234567890123456789"' in rows
    assert '"007"' in drawn(table)[-1]


def test_each_bar_s_step_keeps_just_the_rows_that_it_counts(tmp_path):
    table = imported(tmp_path, pl.DataFrame(ODD))
    view = View.of(table, lineage_of({}))
    for axis in (any_axis(view, name, 10) for name in table.schema.names):
        kept = [
            view.narrowed(view.columns.selected([each])).result(Tally()).counts for each in all_steps(axis)
        ]
        assert kept == view.result(Tally((axis.bins,))).counts.tolist(), axis.column


def test_a_timeline_shows_what_a_union_brings_back(tmp_path):
    table = imported(tmp_path, pl.DataFrame({"at": range(10), "lane": "a"}))
    early, late = ({"do": "during", "start": "at", "end": "at", "low": at, "high": at + 2} for at in (0, 7))
    charts = [{"kind": "timeline", "columns": ["at", "at", "lane"]}]
    assert "4 spans" in drawn(table, charts=charts, steps=[early, {"do": "union", "steps": [late]}])[0]


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"steps": "[{"}, '"steps" that cannot be read'),
        ({"steps": "[" * 100_000}, '"steps" that cannot be read'),
        ({"steps": [{"do": "among", "column": "zap", "values": []}]}, "Did you mean zip?"),
        (
            {"steps": [{"do": "between", "column": "id", "low": "soon"}]},
            "does not suit the integer column id",
        ),
        ({"charts": [{"kind": "heat", "columns": ["id"]}]}, "takes these columns"),
        ({"computed": [["ID", "1"]]}, 'column "ID" already'),
    ],
)
def test_a_bad_address_is_explained(tmp_path, given, said):
    with pytest.raises(InputError, match=said):
        drawn(imported(tmp_path, pl.DataFrame(ODD)), **given)


def test_the_download_of_an_unknown_table_says_so():
    (server := Flask(__name__)).register_blueprint(download.routes)
    reply = server.test_client().get(download.PATH, query_string={"table": "../x"})
    assert (reply.status_code, "there is no table" in reply.text) == (400, True)
