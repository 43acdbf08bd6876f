import io
import re
from datetime import timedelta

import polars as pl
import pytest
from playwright.sync_api import expect
from plotly.io.json import to_json_plotly

from dashboards.rivers.gauges import map_figure
from tests import basin
from tests.browser.steps import (
    approve,
    click_mark,
    downloaded,
    drag,
    names_apart,
    parameter,
    phase,
    plotted,
    point_at,
)
from vastream.sources.simulator.gauges import START, GaugeSimulator

pytestmark = pytest.mark.browser


@pytest.fixture
def page(view, basin_server):
    opened = view(basin_server, "/rivers?stream=basin")
    expect(opened.locator("#station h3")).to_be_visible()
    return opened


def on_the_map(page, having="Normal"):
    """The stations of each group."""
    groups = "Object.fromEntries(plot.data.filter(each => each.ids).map(each => [each.name, each.ids]))"
    return plotted(page, "gauges", f"plot.data.some(each => each.name === '{having}') && {groups}")


def table(page, card):
    return pl.read_csv(io.StringIO(downloaded(page, card)), infer_schema_length=None)


def only(page, card, group):
    page.locator(f"#{card} .chip", has_text=group).click()
    expect(page.locator(f"#{card} .chip.chosen", has_text=group)).to_be_visible()


def test_t1_1_the_map_shows_each_status_and_a_click_selects_a_station(page):
    groups, truth = on_the_map(page), basin.SIMULATOR.statuses(basin.END - timedelta(minutes=15), basin.END)
    assert sum(map(len, groups.values())) == 250
    for status in ("flood", "faulty", "eutrophic"):
        found, planted = set(groups[status.title()]), set(truth.filter(status=status)["station"])
        assert len(found & planted) > len(found) / 2
    expect(page.locator(".entry").first).to_contain_text("Flood")
    expect(page.locator("#station")).to_contain_text("statuses come from built-in rules")

    click_mark(page, page.locator("#gauges .trace:has(.point)").nth(1).locator(".point").first)
    page.wait_for_url(re.compile("station="))
    assert parameter(page, "station") in groups["Eutrophic"]
    expect(page.locator("#station dd").first).to_contain_text("Eutrophic")
    only(page, "stations", "Faulty")
    expect(page.locator(".entry")).to_have_count(len(groups["Faulty"]))
    assert set(table(page, "stations")["station"]) == set(groups["Faulty"])


def test_t1_2_the_map_shows_clusters(page):
    page.get_by_text("By cluster").click()
    groups = on_the_map(page, "Cluster 1")
    assert sorted(groups) == [f"Cluster {number}" for number in (1, 2, 3, 4)]
    only(page, "stations", "Cluster 2")
    assert set(table(page, "stations")["station"]) == set(groups["Cluster 2"])


def test_t2_a_history_has_flags_filled_values_and_neighbours(view, basin_server):
    short = pl.col("end") - pl.col("start") <= timedelta(hours=2)
    fault = basin.SIMULATOR.truth(START, basin.END).filter(short, kind="dropout").row(0, named=True)
    page = view(basin_server, f"/rivers?stream=basin&station={fault['station']}&series={fault['attribute']}")
    names = plotted(page, "readings", "plot.data.filter(each => each.x.length).map(each => each.name)")
    assert {"Reading", "Filled", "Suspect"} <= set(names)
    assert any("stream (own scale)" in name for name in names)
    filled = table(page, "readings").filter("filled", attribute=fault["attribute"])
    assert filled["value"].null_count() == filled["cleaned"].count() > 0

    page.locator("#readings .chip:not(.chosen)").first.click()
    plotted(page, "readings", "plot.layout.annotations.length === 2")
    neighbour = page.locator("#station .line .link").first
    name = neighbour.inner_text()
    neighbour.click()
    expect(page.locator("#station h3")).to_contain_text(name[3:])


def test_t3_distributions_mark_the_station_and_lead_to_those_of_a_bin(view, basin_server):
    page = view(basin_server, "/rivers?stream=basin&phase=explain")
    expect(page.locator("#score")).to_contain_text("High water")
    expect(page.locator("#dispute")).to_contain_text("disagree on")
    names = plotted(page, "distributions", "plot.data.map(each => each.name)")
    assert names.count("Normal") == 11
    assert names.count("Selected station") >= 2
    assert table(page, "distributions").filter(attribute="air_pressure")["count"].sum() > 200

    outline = plotted(page, "distributions", "plot.data[0]")
    top = outline["y"].index(max(outline["y"]))
    page.mouse.move(*point_at(page, "distributions", outline["x"][top], outline["y"][top]))
    tip = page.locator("#distributions .hovertext")
    expect(tip).to_be_visible()
    count = int(re.search(r": (\d+) ", tip.text_content())[1])
    page.mouse.down()
    page.mouse.up()
    expect(page.locator("#stations .chip.chosen").last).to_contain_text("Water temperature")
    expect(page.locator(".entry")).to_have_count(count)


def test_t4_a_cell_of_the_correlation_matrix_shows_its_scatter_plot(view, basin_server):
    page = view(basin_server, "/rivers?stream=basin&phase=explain")
    assert float(page.get_by_title("Depth and Discharge").inner_text()) > 0.9
    page.get_by_title("pH and Nitrogen").click()
    expect(page.locator("#scatter .g-ytitle")).to_contain_text("Nitrogen (mg/L)")
    page.locator("#correlations").get_by_text("Show the selected station over time").click()
    expect(page.locator("#correlations")).to_contain_text("over the last 3 days")


def test_names_stay_text_and_a_phone_has_no_sideways_scroll(tab, basin_server):
    page = tab(
        f"{basin_server}/rivers?station=SIM000001", viewport={"width": 390, "height": 800}, has_touch=True
    )
    expect(page.locator("#station h3")).to_have_text(basin.HOSTILE)
    for name in ("Inspect", "Explain", "Refine"):
        phase(page, name)
        expect(page.locator(".board .js-plotly-plot").first).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_t5_relabel_and_retrain_change_the_map_and_a_rollback_restores_it(basin_home, serve, tab):
    with serve("serve") as address:
        page = tab(f"{address}/rivers?phase=refine")
        before = on_the_map(page)
        page.get_by_role("button", name="Retrain", exact=True).click()
        expect(page.locator(".notice.failed:visible")).to_contain_text("there are no labels")

        drag(
            page,
            point_at(page, "readings", "2024-06-04 04:00", 0),
            point_at(page, "readings", "2024-06-04 11:50", 0),
        )
        expect(page.get_by_label("Start (UTC)")).to_have_value(re.compile("2024-06-04 0[34]"))
        expect(page.locator("#labelling p").first).to_contain_text("4 Jun 11:")
        page.get_by_label("Your name").fill("Ada")
        page.locator("#labelling .form").get_by_role("button", name="Flood").click()
        expect(page.locator("#labels")).to_contain_text("Ada")
        page.get_by_role("button", name="Retrain", exact=True).click()
        expect(page.locator(".notice.failed:visible")).to_contain_text('all labels say "flood"')

        # These rivers are said to be rich by nature.
        page.locator("#gauges").evaluate("card => card.scrollIntoView({block: 'center'})")
        box = page.locator("#gauges .nsewdrag").bounding_box()
        left, top, right, bottom = (
            box["x"] + 2,
            box["y"] + 2,
            box["x"] + box["width"] - 2,
            box["y"] + box["height"] - 2,
        )
        drag(page, (left, top + 60), (left, top), (right, top), (right, bottom), (left, bottom))
        expect(page.locator("#labelling")).to_contain_text("In the lasso")
        only(page, "labelling", "Eutrophic")
        expect(page.locator("#labelling p b")).to_have_text(f"{len(before['Eutrophic'])} stations")
        page.get_by_label("Faulty sensor").first.fill("oxygen")
        page.keyboard.press("Tab")
        for status in ("Faulty", "Normal"):
            page.locator("#labelling .form").get_by_role("button", name=status).click()
            expect(page.locator("#labels tbody tr").first).to_contain_text(status)
        expect(page.locator("#labels tr", has_text="oxygen")).to_contain_text("Faulty")
        page.locator("#labels tr", has_text="Faulty").get_by_role("button", name="Undo").click()
        expect(page.get_by_role("button", name="Restore")).to_be_visible()
        assert set(table(page, "labels")["label", "author"].rows()) == {("flood", "Ada"), ("normal", "Ada")}
        page.locator("#labelling .chip.chosen", has_text="Eutrophic").click()

        page.get_by_label("Train up to (UTC)").fill("2024-06-04 10:00")
        page.get_by_role("button", name="Retrain", exact=True).click()
        expect(page.locator("#changed")).to_contain_text("later than the training data")
        old, new = map(int, re.findall(r"gets (\d+)% right", page.locator("#changed").inner_text()))
        assert new > old + 30
        learnt = page.locator("#changed section", has_text="labels that it was trained on")
        expect(learnt.locator("tbody tr")).to_have_count(2)
        expect(page.locator("#changed")).to_contain_text(re.compile(r"statuses differ in \d+ windows"))
        assert on_the_map(page) == before

        approve(page)
        expect(page.locator("#model")).to_contain_text("Trained on 2 labels")
        expect(page.locator("#versions")).to_contain_text("Retrained model")
        blooms = "(plot.data.find(each => each.name === 'Eutrophic')?.ids.length ?? 0)"
        plotted(page, "gauges", f"{blooms} < {len(before['Eutrophic']) / 2}")

        page.get_by_role("button", name="Roll back to 1").click()
        expect(page.locator("#model")).to_contain_text("built-in rules")
        plotted(page, "gauges", f"{blooms} === {len(before['Eutrophic'])}")
        assert on_the_map(page) == before


def test_t6_recluster_with_chosen_features_and_k(basin_home, serve, tab):
    with serve("serve") as address:
        page = tab(f"{address}/rivers?phase=refine")
        form = page.locator("#grouping")
        form.get_by_label("Number of clusters (k)").fill("many")
        form.get_by_role("button", name="Recluster").click()
        expect(page.get_by_role("alert")).to_contain_text('cluster.k cannot be "many"')

        form.get_by_label("Number of clusters (k)").fill("3")
        form.get_by_label("Group by").first.fill("Salin")
        page.get_by_role("option", name="Salinity").click()
        page.keyboard.press("Escape")
        form.get_by_role("button", name="Recluster").click()
        expect(page.locator("#changed")).to_contain_text(
            re.compile("Clusters: 4 → 3.*salinity.*of 250 changed")
        )
        assert len(on_the_map(page, "Cluster 4")) == 4
        approve(page)
        plotted(page, "gauges", "!plot.data.some(each => each.name === 'Cluster 4')")
        assert sorted(on_the_map(page, "Cluster 1")) == ["Cluster 1", "Cluster 2", "Cluster 3"]


def test_an_uploaded_file_gets_its_map_from_an_uploaded_station_list(serve, tab, tmp_path):
    simulator = GaugeSimulator(5)
    readings = pl.concat(simulator.batches(START, START + timedelta(hours=3)))
    readings.select("station", "time", "attribute", "value", "unit").write_csv(tmp_path / "My creek.csv")
    simulator.stations().write_csv(tmp_path / "list.csv")
    with serve("serve") as address:
        page = tab(address)
        page.get_by_role("link", name="Rivers").click()
        expect(page.get_by_text("Bring your own readings")).to_be_visible()
        for button, file in (("Choose a file", "My creek.csv"), ("Choose a station list", "list.csv")):
            with page.expect_file_chooser() as chooser:
                page.get_by_role("button", name=button).click()
            chooser.value.set_files(tmp_path / file)
            expect(page.locator(".entry")).to_have_count(5)
        assert sum(map(len, on_the_map(page).values())) == 5
        assert parameter(page, "stream") == "my-creek"


def test_the_map_keeps_its_zoom_through_redraws_until_it_is_reset(page):
    def extent():
        return plotted(page, "gauges", "[...plot._fullLayout.xaxis.range, ...plot._fullLayout.yaxis.range]")

    whole = extent()
    page.locator("#gauges [data-title='Zoom in']").click()
    zoomed = extent()
    assert zoomed[1] - zoomed[0] < 0.6 * (whole[1] - whole[0])
    for grouping, group in (("By cluster", "Cluster 1"), ("By status", "Normal")):
        page.get_by_text(grouping).click()
        on_the_map(page, group)
        assert extent() == pytest.approx(zoomed, abs=0.1)
    page.locator("#gauges [data-title='Reset axes']").click()
    assert extent() == pytest.approx(whole, abs=0.1)


def test_an_upload_is_mended_in_the_form_and_tells_what_was_assumed(serve, tab, tmp_path):
    (file := tmp_path / "creek.csv").write_text(
        'time,Sonde 3\n2024-06-01 00:00,"1,234"\n2024-06-01 00:15,987\n'
    )
    with serve("serve") as address:
        page = tab(f"{address}/rivers")
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="Choose a file").click()
        chooser.value.set_files(file)
        expect(page.locator("#upload-status")).to_contain_text("Set “1,234 is”")
        expect(page.locator("#upload-status")).to_be_in_viewport()
        tab.problems.clear()
        page.get_by_role("combobox", name="1,234 is").click()
        page.get_by_role("option", name="About a thousand").click()
        page.get_by_label("Columns", exact=True).fill("Sonde 3=discharge")
        page.get_by_label("No-data marks").fill("987")
        page.get_by_role("button", name="Try again").click()
        expect(page.locator("#station")).to_contain_text("1,234")
        expect(page.locator(".notes")).to_contain_text("new stream.creek.csv: the times name no zone")
        expect(page.locator(".notes")).to_contain_text("is taken as m3/s. If not, set “Units”")
        page.get_by_role("button", name="Dismiss").click()
        expect(page.locator(".notes")).to_have_count(0)


def test_names_on_a_crowded_map_do_not_overprint(view, basin_server):
    page = view(basin_server, "/rivers?stream=basin")
    on_the_map(page)
    crowd = GaugeSimulator(10).stations().with_columns(status=pl.lit("normal"), lat=41.7)
    crowd = crowd.with_columns(lon=-111.9 + pl.int_range(pl.len()) ** 2 * 0.004)
    plotted(
        page,
        "gauges",
        f"Plotly.newPlot(plot, {to_json_plotly(map_figure(crowd, 'status', crowd, []))}).then(() => true)",
    )
    assert names_apart(page, "#gauges .textpoint text") >= 8
