from datetime import timedelta

import numpy as np
import polars as pl
import pytest

from tests.rivers.gauges import AT, DAY, HOUR, START, TICK, analysed, at, calm, changed, quietly, readings

pytestmark = quietly
MINUTE = timedelta(minutes=1)
# With it every tick has a reading, whatever station A does.
STEADY = readings("B", depth=calm("depth"))


def fills(*frames, **changes):
    return analysed(*frames, **changes)["fills"]["time", "value", "replaces"].rows()


def statuses(*frames):
    return analysed(*frames)["statuses"].filter(station="A")


@pytest.mark.parametrize("others", [[], [STEADY]], ids=["alone", "among others"])
@pytest.mark.parametrize("length", [1, 8])
def test_a_short_gap_is_filled_with_the_last_sound_value_and_marked(others, length):
    found = fills(readings(ph=changed("ph", np.nan, AT, AT + length)), *others)
    assert found == [(at(AT + n), calm("ph")[AT - 1], "gap") for n in range(length)]


def test_a_long_gap_is_not_filled_unless_the_setting_allows():
    gappy = readings(ph=changed("ph", np.nan, AT, AT + 9))
    assert fills(gappy, STEADY) == []
    assert len(fills(gappy, **{"repair.longest": "3h"})) == 9


def test_a_short_gap_soon_after_a_long_one_is_filled():
    values = changed("ph", np.nan, 20, AT - 2)
    values[AT] = np.nan
    assert fills(readings(ph=values), STEADY) == [(at(AT), values[AT - 1], "gap")]


def test_a_silent_sensor_is_late_then_faulty_and_its_last_value_lapses():
    rows = statuses(readings(ph=calm("ph", AT)), STEADY)[AT - 1 :]
    assert rows["late"][:3].to_list() == [0, 1, 1]
    assert rows["status"][:10].to_list() == ["normal"] * 8 + ["faulty"] * 2
    assert rows["ph"].count() == 9


def test_a_failed_value_is_replaced_for_the_model_and_kept_as_it_was_read():
    values = changed("ph", 90, AT, AT + 12)
    found = analysed(readings(ph=values))
    assert found["fills"]["time", "value", "replaces"].rows() == [
        (at(AT + n), values[AT - 1], "failed") for n in range(8)
    ]
    assert found["statuses"]["ph"][AT : AT + 12].to_list() == [pytest.approx(values[AT - 1])] * 8 + [None] * 4
    assert found["statuses"]["status"][AT : AT + 13].to_list() == ["faulty"] * 12 + ["normal"]
    assert found["readings"]["value"].to_list() == values.tolist()


def test_a_spike_is_filled_from_either_side():
    values = changed("ph", 2, AT, AT + 1)
    midway = pytest.approx((values[AT - 1] + values[AT + 1]) / 2)
    assert fills(readings(ph=values)) == [(at(AT), midway, "failed")]


def test_rain_is_never_made_up():
    assert fills(readings(precipitation=[1, 1, 1, 1, np.nan, 1, -5, 1])) == []


def assert_punctual(frame):
    found = analysed(frame.filter(pl.col("time") < at(300)), STEADY)
    rows = found["statuses"].filter(pl.col("time") <= frame["time"].max(), station="A")
    assert (found["fills"].height, found["flags"].height) == (0, 0)
    assert set(rows["late", "status"].rows()) == {(0, "normal")}


@pytest.mark.parametrize("every", [MINUTE, 10 * MINUTE, 20 * MINUTE, HOUR, DAY], ids=str)
@pytest.mark.parametrize("offset", [0 * MINUTE, 14.5 * MINUTE], ids=["on the hour", "offset"])
def test_readings_at_any_steady_pace_have_no_gaps_and_are_not_late(every, offset):
    assert_punctual(readings(every=every, start=START + offset, ph=calm("ph")))


def jittered(frame):
    seconds = pl.Series(np.random.default_rng(0).integers(-20, 21, frame.height))
    return frame.with_columns(pl.col("time") + pl.duration(seconds=seconds))


@pytest.mark.parametrize("every", [TICK, HOUR], ids=str)
def test_a_clock_that_wakes_on_either_side_of_the_tick_makes_no_gaps(every):
    assert_punctual(jittered(readings(every=every, ph=calm("ph"))))


@pytest.mark.parametrize("every", [MINUTE, TICK, HOUR], ids=str)
def test_a_gap_is_filled_at_the_loggers_own_pace_and_offset(every):
    start = START + 7 * MINUTE
    found = fills(readings(every=every, start=start, ph=changed("ph", np.nan, AT, AT + 2)))
    assert [time for time, *_ in found] == [start + every * n for n in (AT, AT + 1)]


def test_a_gap_is_filled_despite_jitter():
    found = fills(jittered(readings(ph=changed("ph", np.nan, AT, AT + 3))))
    assert [round((time - START) / TICK) for time, *_ in found] == [AT, AT + 1, AT + 2]


def test_a_logger_that_is_set_to_a_slower_pace_is_soon_believed():
    slower = readings(every=HOUR, start=at(100), ph=calm("ph", 50))
    found = analysed(readings(ph=calm("ph", 100)), slower, STEADY)
    assert found["fills"]["time"].max() < at(112)
    assert found["statuses"].filter(pl.col("time") > at(112))["late"].max() == 0
