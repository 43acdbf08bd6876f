from datetime import UTC, datetime, timedelta, timezone
from itertools import islice

import networkx as nx
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.spatial import KDTree

from vastream.core.errors import InputError
from vastream.core.records import READINGS, STATIONS
from vastream.rivers.attributes import ATTRIBUTES
from vastream.sources.simulator.gauges import START, STATUS_TRUTH, TICK, TRUTH, GaugeSimulator, land
from vastream.sources.simulator.gauges.simulator import MAX_BATCH

DAY = timedelta(days=1)
END = START + 2 * DAY
GAUGES = 1_000
CELL = ["station", "attribute", "time"]


def read(simulator, start=START, end=END):
    return pl.concat(simulator.batches(start, end))


def of(readings, attribute):
    return readings.filter(attribute=attribute).select("station", "time", "value")


def ticks_of(planted):
    times = pl.datetime_ranges("start", "end", TICK, closed="left")
    return (
        planted.with_columns(time=times).explode("time").filter(pl.col("time").is_between(START, END - TICK))
    )


@pytest.fixture(scope="module")
def simulator():
    return GaugeSimulator(GAUGES)


@pytest.fixture(scope="module")
def readings(simulator):
    return read(simulator)


@pytest.fixture(scope="module")
def sound():
    return read(GaugeSimulator(GAUGES, faults=False))


@pytest.fixture(scope="module")
def statuses(simulator):
    return simulator.statuses(START, END)


@pytest.fixture(scope="module")
def truth(simulator):
    return simulator.truth(START, END)


@pytest.fixture(scope="module")
def faults(truth):
    return truth.filter(pl.col("attribute").is_not_null())


@pytest.fixture(scope="module")
def calm(sound, statuses):
    """Sound readings of the stations that no storm or bloom reaches."""
    stirred = statuses.filter(pl.col("storm") | (pl.col("status") == "eutrophic"))
    return sound.join(stirred, on="station", how="anti", maintain_order="left")


def test_frames_have_the_shared_schemas(simulator, readings, statuses, truth):
    assert (simulator.stations().schema, readings.schema) == (STATIONS, READINGS)
    assert (statuses.schema, truth.schema) == (STATUS_TRUTH, TRUTH)
    assert readings["time"].is_sorted()
    assert readings["value"].is_finite().all()
    assert all(ATTRIBUTES[name].unit == unit for name, unit in readings["attribute", "unit"].unique().rows())


def test_stations_are_marked_as_simulated(simulator):
    assert simulator.stations()["station"].str.starts_with("SIM").all()
    assert simulator.stations()["name"].str.starts_with("Simulated").all()


@pytest.mark.parametrize("ticks", [1, 77, 127, 128])
def test_a_stretch_is_the_same_wherever_a_run_begins(readings, statuses, truth, ticks):
    start, end = START + ticks * TICK, START + (ticks + 30) * TICK
    inside = pl.col("time").is_between(start, end, closed="left")
    later = GaugeSimulator(GAUGES)
    assert_frame_equal(read(later, start, end), readings.filter(inside), check_exact=True)
    assert_frame_equal(later.statuses(start, end), statuses.filter(inside))
    assert_frame_equal(later.truth(start, end), truth.filter(pl.col("start") < end, pl.col("end") > start))


def test_seeds_differ():
    first, second = (GaugeSimulator(20, seed) for seed in (1, 2))
    assert not first.stations().equals(second.stations())
    assert not read(first)["value"].equals(read(second)["value"])


def test_a_range_holds_the_quarter_hours_within_it_in_any_zone():
    start = datetime(1999, 12, 31, 23, 50, tzinfo=timezone(timedelta(hours=5, minutes=30)))
    times = read(GaugeSimulator(4), start, start + timedelta(minutes=40))["time"].unique().sort()
    assert times.to_list() == [datetime(1999, 12, 31, 18, minute, tzinfo=UTC) for minute in (30, 45)]


def test_an_empty_range_has_nothing(simulator):
    assert list(simulator.batches(START, START)) == []
    assert simulator.statuses(START, START).is_empty()
    assert simulator.truth(START, START).is_empty()


def test_an_endless_run_comes_in_bounded_batches_of_whole_ticks(simulator):
    first, second = islice(simulator.batches(), 2)
    assert max(first.height, second.height) <= MAX_BATCH
    assert first["time"].max() + TICK == second["time"].min()


@pytest.mark.parametrize("stations", [3, 250_001])
def test_too_few_or_too_many_stations_are_refused(stations):
    with pytest.raises(InputError, match="from 4 to 250,000"):
        GaugeSimulator(stations)


@pytest.mark.parametrize(
    ("start", "end", "words"),
    [(START.replace(tzinfo=None), None, "no zone"), (END, START, "before the start")],
)
def test_a_bad_range_is_refused_at_once(simulator, start, end, words):
    with pytest.raises(InputError, match=words):
        simulator.batches(start, end)


@pytest.mark.parametrize("count", [4, 50, 999, 1_000, 10_615, pytest.param(120_000, marks=pytest.mark.slow)])
def test_the_network_is_a_forest_on_land(count):
    stations = GaugeSimulator(count, seed=count).stations()
    rivers = nx.DiGraph(stations.drop_nulls().select("downstream", "station").rows())
    assert stations["station"].n_unique() == count
    assert set(rivers) <= set(stations["station"])
    assert nx.is_branching(rivers)
    assert land.on_land(stations["lon", "lat"].to_numpy()).all()


@pytest.mark.parametrize("count", [4, 50, 999])
def test_a_small_network_is_one_river(count):
    assert GaugeSimulator(count).stations()["downstream"].null_count() == 1


def test_rivers_end_at_a_shore():
    mouths = GaugeSimulator().stations().filter(pl.col("downstream").is_null())["lon", "lat"].to_numpy()
    shores = KDTree(land.kilometres(np.vstack([land.shores(), land.great_mouths()])))
    assert shores.query(land.kilometres(mouths))[0].max() < 50


def test_rivers_grow_downstream(simulator, calm):
    flow = of(calm, "discharge").group_by("station").agg(pl.mean("value"))
    pairs = simulator.stations().join(flow, on="station").join(flow, left_on="downstream", right_on="station")
    assert pairs.height > 100
    assert (pairs["value_right"] > pairs["value"]).all()


def test_most_stations_have_ten_attributes_some_few_and_some_a_rain_gauge(sound):
    rain = pl.col("attribute") == "precipitation"
    kits = sound.group_by("station").agg(size=pl.col("attribute").filter(~rain).n_unique(), rain=rain.any())
    assert (kits["size"] == 10).mean() > 0.8
    assert kits["size"].min() == 2
    assert 0.2 < kits["rain"].mean() < 0.5


@pytest.mark.parametrize("start", [START, START + 200 * DAY])
def test_each_class_holds_a_few_per_cent_at_every_tick(start):
    statuses = GaugeSimulator(seed=2).statuses(start, start + DAY)
    for status in ("faulty", "flood", "eutrophic"):
        shares = statuses.group_by("time").agg((pl.col("status") == status).mean())["status"]
        assert shares.is_between(0.02, 0.06).all(), status


def test_planted_faults_are_in_the_readings_and_nowhere_else(readings, sound, faults):
    both = sound.join(readings, on=CELL, how="full", coalesce=True).join(
        ticks_of(faults), on=CELL, how="left"
    )
    both = both.with_columns(changed=pl.col("value").ne_missing(pl.col("value_right")))
    assert not both.filter(pl.col("kind").is_null())["changed"].any()
    shares = dict(both.drop_nulls("kind").group_by("kind").agg(pl.mean("changed")).rows())
    assert shares.keys() == {"spike", "flat", "drift", "offset", "dropout"}
    assert min(shares.values()) > 0.9


def test_a_flat_line_repeats_the_last_reading_and_a_dropout_has_none(readings, faults):
    flats = faults.filter(kind="flat").with_columns(pl.col("start") - TICK)
    values = ticks_of(flats).join(readings, on=CELL).group_by("id", "attribute").agg(pl.n_unique("value"))
    assert values["value"].unique().to_list() == [1]
    assert ticks_of(faults.filter(kind="dropout")).join(readings, on=CELL).is_empty()


def test_a_station_is_faulty_during_its_faults_but_for_a_young_drift(statuses, faults):
    planted = ticks_of(faults).join(statuses, on=["station", "time"])
    assert planted.filter(pl.col("status") != "faulty")["kind"].unique().to_list() == ["drift"]
    assert statuses.filter(status="faulty").join(planted, on=["station", "time"], how="anti").is_empty()


def test_a_flood_peaks_later_and_lower_downstream():
    simulator = GaugeSimulator(4_000, faults=False)
    storms = simulator.truth(START, END).filter(kind="storm")
    reached_once = storms.explode("stations").filter(pl.col("stations").is_unique())
    rise = pl.col("value").max() / pl.col("value").min()
    peaks = (
        pl.concat(of(batch, "discharge") for batch in simulator.batches(START, END))
        .join(
            reached_once.filter(pl.col("start").is_between(START, START + DAY)),
            left_on="station",
            right_on="stations",
        )
        .group_by("station", "id")
        .agg(rise=rise, peak=pl.col("time").sort_by("value").last())
    )
    pairs = simulator.stations().join(peaks.filter(pl.col("rise") > 1.5), on="station")
    pairs = pairs.join(peaks, left_on=["downstream", "id"], right_on=["station", "id"])
    assert pairs.height > 30
    assert pairs.select((pl.col("peak_right") - pl.col("peak")).median()).item() >= 4 * TICK
    assert (pairs["rise_right"] < pairs["rise"]).mean() > 0.7


def test_rain_brings_a_sudden_rise_of_cool_fresh_water(sound):
    wide = sound.pivot("attribute", index=["station", "time"], values="value")
    names = ["discharge", "salinity", "water_temperature"]
    onset = (pl.col("precipitation") > 0) & (pl.col("precipitation").shift().over("station") == 0)
    change = wide.select((pl.col(names).shift(-2) / pl.col(names)).over("station").filter(onset).median())
    assert change["discharge"].item() > 2
    assert change["salinity"].item() < 0.8
    assert change["water_temperature"].item() < 0.95


def test_rain_and_floods_come_only_from_listed_storms(sound, statuses, truth):
    stormy = ticks_of(truth.filter(kind="storm")).select("time", station="stations").explode("station")
    for wet in (of(sound, "precipitation").filter(pl.col("value") > 0), statuses.filter(status="flood")):
        assert wet.height
        assert wet.join(stormy, on=["station", "time"], how="anti").is_empty()
        assert wet.join(statuses.filter("storm"), on=["station", "time"], how="anti").is_empty()


def test_a_bloom_raises_nutrients_and_widens_the_daily_swings(sound, calm, statuses):
    blooming = statuses.group_by("station").agg((pl.col("status") == "eutrophic").mean())
    rich = sound.join(blooming.filter(pl.col("status") > 0.8), on="station", how="semi")
    for attribute, measure in (
        ("nitrogen", pl.mean),
        ("phosphorus", pl.mean),
        ("oxygen", pl.std),
        ("ph", pl.std),
    ):
        high, usual = (of(each, attribute).group_by("station").agg(measure("value")) for each in (rich, calm))
        assert high["value"].median() > 2 * usual["value"].median(), attribute


@pytest.mark.parametrize(("attribute", "hour"), [("water_temperature", 16), ("oxygen", 12)])
@pytest.mark.parametrize("longitudes", [(-125, -115), (-82, -66)])
def test_daily_cycles_follow_the_local_sun(simulator, calm, attribute, hour, longitudes):
    values = of(calm, attribute).join(simulator.stations(), on="station")
    values = values.filter(pl.col("lon").is_between(*longitudes))
    solar_hour = ((pl.col("time").dt.epoch("s") / 3600 + pl.col("lon") / 15) % 24).floor()
    by_hour = values.group_by(hour=solar_hour).agg(pl.mean("value"))
    assert abs(by_hour.sort("value")["hour"][-1] - hour) <= 2


def test_winter_is_colder_and_more_so_in_the_north(simulator):
    def temperature(month, latitudes):
        start = datetime(2025, month, 20, tzinfo=UTC)
        values = of(read(simulator, start, start + TICK), "water_temperature")
        return values.join(simulator.stations(), on="station").filter(latitudes)["value"].median()

    north, south = pl.col("lat") > 44, pl.col("lat") < 33
    assert temperature(7, north) - temperature(1, north) > temperature(7, south) - temperature(1, south) > 5
    assert 0 < temperature(1, north) < temperature(1, south) - 8


def test_sound_sensors_are_noisy_and_of_limited_resolution(calm):
    ph = of(calm, "ph")
    assert np.allclose(ph["value"] * 100, (ph["value"] * 100).round())
    assert 0.2 < ph.select((pl.col("value").diff().over("station") == 0).mean()).item() < 0.6
