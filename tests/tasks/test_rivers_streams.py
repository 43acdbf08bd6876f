from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from tests.rivers.gauges import (
    AT,
    DAY,
    HOUR,
    START,
    analysed,
    assert_alike,
    at,
    calm,
    changed,
    listed,
    moment,
    quietly,
    readings,
    stored,
)
from tests.toy.streams import work
from vastream.core.errors import InputError
from vastream.core.records import Batch
from vastream.sources.simulator.gauges import GaugeSimulator
from vastream.tasks import history, refine
from vastream.tasks.ingest import append
from vastream.tasks.labels import undo_label
from vastream.tasks.moments import locate, timeline
from vastream.tasks.rivers import stations
from vastream.tasks.rivers.cleaned import cleaned
from vastream.tasks.rivers.faults import faults
from vastream.tasks.rivers.history import readings_of
from vastream.tasks.rivers.saving import save_readings
from vastream.tasks.rivers.stored import all_cleaned, all_flags
from vastream.tasks.rivers.training import label_stations
from vastream.tasks.status import status
from vastream.tasks.streams import list_streams, open_stream

pytestmark = quietly
SOUND = readings(ph=calm("ph", 48))
WRONG = readings(ph=changed("ph", 90, 30, 31, 48))


def save(*frames, stations=None, **changes):
    return save_readings("river", map(Batch, frames), stations, {"window": "6h", **changes})


@pytest.fixture(scope="module")
def stormy():
    simulator = GaugeSimulator(30, seed=3)
    found = pl.concat(simulator.batches(START, START + 2 * DAY)).sample(fraction=0.995, seed=0).sort("time")
    return found, simulator.stations(), analysed(found, given={"stations": simulator.stations()}, window="6h")


@pytest.mark.parametrize(
    ("cut", "version"), [(DAY, 1), (DAY + HOUR, 2)], ids=["between windows", "within one"]
)
def test_an_import_in_two_parts_equals_one_run(stormy, cut, version):
    found, network, whole = stormy
    save(found.filter(pl.col("time") < START + cut), stations=network)
    stream = save(found.filter(pl.col("time") >= START + cut))
    assert stream.live() == version
    assert all(table.equals(whole[name]) for name, table in stored(stream).items())


def test_a_worker_that_is_restarted_after_each_batch_equals_one_run(stormy):
    found, network, whole = stormy
    stream = open_stream("river", "rivers", create=True, changes={"window": "6h", "lateness": "0s"})
    stream.update_version(1, given=stream.giving({"stations": network}))
    for part in (*found.iter_slices(5_000), readings(start=START + 2 * DAY, ph=calm("ph", 12))):
        append(stream, [Batch(part)])
        work(stream)
    assert_alike(stored(stream), whole)
    assert stored(stream)["clusters"].equals(whole["clusters"])


def values(stream):
    raw, analysed = pl.concat(history.records(stream))["value"], stored(stream)["readings"]["value"]
    assert raw.equals(analysed)
    return raw.to_list()


def test_importing_the_same_readings_again_adds_nothing():
    before = status(save(WRONG, readings("B", every=HOUR, battery=[1, 2])))
    assert status(save(readings("B", every=HOUR, battery=[1, 2]), WRONG)) == before


def test_an_imported_revision_replaces_the_reading_and_can_itself_be_revised():
    for count, frame in enumerate((WRONG, SOUND, WRONG)):
        stream = save(frame)
        assert values(stream) == frame["value"].to_list()
        assert (status(stream).records, all_flags(stream).height) == (48 + count, frame is WRONG)


@pytest.mark.parametrize("order", [(WRONG, SOUND), (SOUND, WRONG)])
@pytest.mark.parametrize("together", [False, True])
def test_of_two_values_in_one_import_the_later_stands(order, together):
    assert values(save(*([pl.concat(order)] if together else order))) == order[1]["value"].to_list()


def test_a_revision_by_the_log_counts_at_once_in_an_open_window_and_else_in_a_replay():
    stream = open_stream("river", "rivers", create=True, changes={"window": "6h", "lateness": "0s"})
    later = readings(start=at(48), ph=calm("ph", 12))
    append(stream, map(Batch, (WRONG, SOUND[30], later)))
    work(stream)
    assert stored(stream)["readings"]["value"].equals(SOUND["value"])
    append(stream, [Batch(WRONG[30])])
    work(stream)
    assert (status(stream).late, all_flags(stream).height) == (1, 0)
    assert stored(stream, refine.replay(stream, {}))["flags"]["time"].to_list() == [at(30)]


def test_given_tables_are_inherited_by_replays_and_restored_by_a_rollback():
    first, second = listed(("A", 40.0, None)), listed(("A", 41.0, "B"))
    stream = save(SOUND, stations=first)
    assert stream.given(refine.replay(stream, {"check.jump": 30}))["stations"].equals(first)
    assert save(SOUND, stations=first).live() == 1
    assert stations.standings(moment(save(SOUND, stations=second)))["lat"].item() == 41
    refine.rollback(stream)
    assert stations.standings(moment(stream))["lat"].item() == 40


def test_discarding_a_version_drops_its_series_alone():
    stream = save(WRONG)
    refine.discard(stream, version := refine.replay(stream, {}))
    assert {table.height for table in stored(stream, version).values()} == {0}
    assert min(table.height for table in stored(stream).values()) > 0


def test_a_refused_import_leaves_no_stream_and_no_version():
    for frame, changes in ((SOUND.clear(), {}), (SOUND, {"window": "20m"}), (SOUND, {"cluster.k": 2})):
        with pytest.raises(InputError):
            save(frame, **changes)
    assert list_streams() == []
    stream = save(SOUND)
    with pytest.raises(InputError, match="at least 3 stations, and there are only 2"):
        save(readings("B", ph=[7]), **{"cluster.k": 3})
    assert (status(stream).records, len(refine.versions(stream))) == (48, 1)
    assert save(readings("B", ph=[7]), **{"cluster.k": 2}).settings().cluster.k == 2


@pytest.mark.parametrize(("every", "window"), [(HOUR, timedelta(minutes=15)), (365 * DAY, 30 * DAY)], ids=str)
def test_a_new_stream_gets_a_window_that_suits_its_span(every, window):
    assert (
        save_readings("river", [Batch(readings(every=every * 3, ph=[7, 8, 7, 8]))]).settings().window
        == window
    )


def test_cleaned_values_stand_beside_the_raw_ones_though_later_windows_made_them():
    raw = calm("ph")
    raw[[71, 100, AT]] += 2, 90, np.nan
    raw[190:202] = np.nan
    stream = save(readings(ph=raw), **{"repair.longest": "3h"})
    found = pl.concat(all_cleaned(stream))
    assert found["value"].equals(pl.Series(raw, nan_to_null=True), check_names=False)
    assert found["filled"].arg_true().to_list() == [71, 100, AT, *range(190, 202)]
    assert (found["cleaned"] - calm("ph")).abs().max() < 0.2
    assert found.drop_nulls("flag")["test"].to_list() == ["spike", "range", "gap"]
    for first, end in ((70, 72), (185, 192)):
        assert cleaned(stream, 1, ["A"], at(first), at(end)).equals(found[first:end])


def test_a_wild_value_does_not_stand_in_for_the_failed_ones_after_it():
    raw = calm("ph")
    raw[AT : AT + 3] += 2, 90, 90
    stream = save(readings(ph=raw))
    found = pl.concat(all_cleaned(stream))
    assert found["test"][AT : AT + 3].to_list() == ["spike", "range", "range"]
    assert (found["cleaned"] - calm("ph")).abs().max() < 0.2
    assert pl.concat(all_cleaned(stream, None, at(AT + 1), at(AT + 5))).equals(found[AT + 1 : AT + 5])


def test_stations_are_listed_worst_first_and_found_by_words_by_lasso_and_along_the_river():
    network = listed(("A", 40.0, "B"), ("B", 41.0, "sea")).with_columns(name=pl.Series(["Upper Fork", None]))
    now = moment(save(SOUND, readings("B", ph=[99] * 48), readings("C", ph=calm("ph", 48)), stations=network))
    found = stations.standings(now)
    assert found["station", "status"].rows() == [("B", "faulty"), ("A", "normal"), ("C", "normal")]
    assert stations.matching(found, "fork UPPER")["station"].to_list() == ["A"]
    assert (stations.matching(found, " ").height, stations.matching(found, "(").height) == (3, 0)
    assert stations.inside(found, [(-101, 40.5), (-99, 40.5), (-100, 42)])["station"].to_list() == ["B"]
    assert stations.inside(found, []).is_empty()
    assert stations.along_the_river(now, "B") == {"upstream": ["A"], "downstream": ["sea"]}
    assert stations.along_the_river(now, "C") == {"upstream": [], "downstream": []}


def test_a_stream_at_rest_opens_while_most_of_its_stations_still_report():
    lengths = {"A": 96, "B": 96, "C": 48, "D": 24}
    batches = [Batch(readings(name, ph=[99] * count)) for name, count in lengths.items()]
    save_readings("ragged", batches, changes={"window": "6h"})
    found = timeline("ragged", "", 1, ("summary", "troubles"), "stations")
    assert found["breadth"].to_list() == [4, 3, 2, 2]
    assert (locate(found, None, arriving=False), locate(found, None, arriving=True)) == (1, 3)


def test_flags_are_gathered_into_faults_that_a_label_can_cover():
    raw = calm("ph")
    raw[[40, 100, 101, 120]] = 90
    stream = save(readings(ph=raw, oxygen=calm("oxygen")), readings("B", ph=changed("ph", 90, 40, 41)))
    found = faults(all_flags(stream, ["A"]))
    minute = timedelta(minutes=1)
    assert found["station", "attribute", "start", "end", "flagged", "tests"].rows() == [
        ("A", "ph", at(100), at(120) + minute, 3, ["range"]),
        ("A", "ph", at(40), at(40) + minute, 1, ["range"]),
    ]
    assert (faults(all_flags(stream)).height, faults(all_flags(stream).clear()).height) == (3, 0)


def test_labelled_fault_leaves_the_cleaned_series_until_it_is_lifted_or_undone():
    raw = changed("ph", 1)
    raw[AT + 3] = np.nan
    stream = save(readings(ph=raw, oxygen=calm("oxygen")), readings("B", ph=calm("ph")))
    before = pl.concat(all_cleaned(stream))

    def lost():
        rows = readings_of(moment(stream), ("A", "B"), 7 * DAY).filter(pl.col("cleaned").is_null())
        assert set(rows["flag", "test", "station", "attribute"].rows()) <= {("fail", "label", "A", "ph")}
        return [(each - START) // timedelta(minutes=15) - AT for each in rows["time"]]

    assert lost() == []
    label_stations(stream, ["A"], at(AT - 5), at(AT + 6), "faulty", "Ada")
    assert lost() == [0]
    label_stations(stream, ["A"], at(AT), at(AT + 6), "faulty", "Ada", "ph")
    assert lost() == [0, 1, 2, 4, 5]
    assert pl.concat(all_cleaned(stream)).filter(time=at(AT + 3))["attribute"].to_list() == ["oxygen", "ph"]
    label_stations(stream, ["A"], at(AT + 4), at(AT + 9), "flood", "Bo")
    assert lost() == [0, 1, 2]
    for number in (1, 2):
        undo_label(stream, number)
    assert pl.concat(all_cleaned(stream)).equals(before)
    for kind, sensor, said in (("faulty", "oxigen", "Did you mean oxygen"), ("flood", "ph", "only a fault")):
        with pytest.raises(InputError, match=said):
            label_stations(stream, ["A"], at(0), at(9), kind, "Ada", sensor)
