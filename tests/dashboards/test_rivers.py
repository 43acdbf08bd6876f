from datetime import timedelta

import plotly.graph_objects as go
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from plotly.io.json import to_json_plotly

from benchmarks.clicks import answer
from dashboards.app import PAGES, app
from dashboards.rivers.gauges import map_figure
from dashboards.rivers.page import page
from dashboards.shell.panels import PANELS
from dashboards.shell.pulse import page_at
from tests import basin
from tests.dashboards.test_panels import figures_in
from vastream.core.records import READINGS, Batch
from vastream.sources.simulator.gauges import START, GaugeSimulator
from vastream.tasks.refine import promote, replay
from vastream.tasks.rivers.history import thinned, with_breaks
from vastream.tasks.rivers.saving import save_readings
from vastream.tasks.rivers.training import label_stations, train
from vastream.tasks.streams import open_stream

pytestmark = pytest.mark.slow

PARAMETERS = [
    *("at", "version", "compare", "station", "q", "by", "only", "within", "lasso"),
    *("series", "period", "from", "to", "over", "pair"),
]
ODD = [
    *("", "0", "-1", "1", "2", "9" * 30, "nan,0,0,0,1,1", "-180,0,0,0,0,90,-180,90", "0,0,0,0,0,0"),
    *("0001-01-01", "8999-12-31T23:59+14:00", "2024-06-03T00:00", "2024-06-04T03:05Z", "366d", "1d"),
    *("(", "\x00", "SIM000001", "cluster", "flood", "time", "ph,7,8", "ph,oxygen", "ph|depth", basin.HOSTILE),
]


def drawn(query):
    found = answer(query, page)
    for name, content in found.items():
        assert content not in (None, "", []), name
        assert "blank failed" not in to_json_plotly(content), name
    return found


@pytest.fixture
def retrained(basin_home):
    stream = open_stream("basin")
    for station, status in (("SIM000001", "faulty"), ("SIM000002", "normal")):
        label_stations(stream, [station], START, basin.END, status, basin.HOSTILE)
    promote(stream, replay(stream, {"window": "3h"}, given=train(stream, START + timedelta(days=1))))


@settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    phase=st.sampled_from(list(page.phases)),
    query=st.dictionaries(st.sampled_from(PARAMETERS), st.sampled_from(ODD), max_size=5),
)
def test_no_address_makes_a_panel_fail_or_leaves_it_blank(retrained, phase, query):
    drawn({"stream": "basin", "phase": phase, **query})


def test_every_figure_is_one_that_plotly_accepts_and_every_table_downloads(retrained):
    contents = {name: each for phase in page.phases for name, each in drawn({"phase": phase}).items()}
    assert len([go.Figure(each) for each in figures_in(list(contents.values()))]) == 7
    texts = {
        name: app.server.test_client().get(f"/csv/{name}?stream=basin")
        for name in contents
        if PANELS[name].rows
    }
    assert {name for name, reply in texts.items() if reply.mimetype != "text/csv"} == set()
    assert basin.HOSTILE in texts["labels"].text


@pytest.mark.parametrize(
    "series",
    [
        {"ph": [8.0]},
        {"ph": [99.0] * 3},
        {"chlorophyll": [1.0, 2, 3]},
        {"precipitation": [0.0] * 40},
        {"depth": [1.0] * 40, "ph": [8.0] * 40},
    ],
)
def test_a_station_with_next_to_nothing_has_a_page(series):
    rows = [
        {
            "station": "A",
            "time": START + timedelta(minutes=15 * at),
            "attribute": name,
            "source_column": name,
            "value": value,
        }
        for name, values in series.items()
        for at, value in enumerate(values)
    ]
    save_readings("tiny", [Batch(pl.DataFrame(rows, READINGS))])
    for phase in page.phases:
        drawn({"phase": phase, "over": "stations"})
        found = drawn({"phase": phase})
    assert "station list" in to_json_plotly(found["gauges"])
    assert page_at(PAGES, "/", {}) is page


def test_every_gauge_is_on_the_map_and_a_large_group_is_one_line():
    stations = GaugeSimulator().stations()
    stations = stations.with_columns(
        status=pl.when(pl.int_range(pl.len()) < 50).then(pl.lit("flood")).otherwise(pl.lit("normal"))
    )
    traces = {each.get("name"): each for each in map_figure(stations, "status", stations, [])["data"]}
    assert (traces["Normal"]["mode"], traces["Flood"]["mode"]) == ("lines", "markers")
    assert {*traces["Normal"]["ids"], *traces["Flood"]["ids"]} == {None, *stations["station"]}


def test_a_long_history_is_thinned_without_losing_a_peak_and_breaks_at_a_gap():
    times = pl.datetime_range(START, START + timedelta(days=300), "15m", eager=True)
    rows = pl.DataFrame({"time": times}).with_columns(
        **dict.fromkeys(("station", "attribute", "source_column"), pl.lit("a")),
        value=(pl.int_range(pl.len()) == 777) * 9.0,
    )
    found = with_breaks(thinned(rows.filter(pl.col("time").dt.month() != 9), timedelta(days=300), 1_000))
    assert (found.height <= 1_002, found["value"].max(), found["value"].null_count()) == (True, 9, 1)
