from dataclasses import replace
from datetime import timedelta
from threading import Event

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.toy.pipelines.toy import START, Collect, batch, pipeline
from vastream.core.errors import InputError, VastreamError
from vastream.core.windows import Window
from vastream.engines.spool import by_window
from vastream.engines.steps import open_engine, run_steps

MINUTE = timedelta(minutes=1)
WINDOWS = list(by_window([batch([*range(70), *range(180, 185)]).records], MINUTE))


def steps(windows, pipeline=pipeline, partitions=None, **arguments):
    return run_steps(pipeline, pipeline.settings, open_engine("local", partitions), windows, **arguments)


def test_state_passes_on_and_results_carry_their_window():
    summaries = pl.concat(results["summary"] for _, results, _ in steps(WINDOWS))
    assert summaries["total"].to_list() == [60, 70, 75]
    assert [Window(*row) for row in summaries.select("^window_.*$").rows()] == [each for each, _ in WINDOWS]


def test_first_state_is_loaded_only_when_there_is_a_window():
    assert list(steps([], first_state=pytest.fail)) == []
    *_, (_, _, state) = steps(WINDOWS, first_state=lambda: {"total": pl.DataFrame({"total": [100]})})
    assert state["total"].item() == 175


@given(data=st.data(), partitions=st.sampled_from([1, 2, 7]))
def test_step_sees_the_same_records_whatever_their_order_and_repeats(data, partitions):
    # Records that share a time, and records that share a key but differ.
    alike = [batch(range(4), word).records for word in "ab"]
    records = pl.concat([*alike, alike[0].with_columns(pl.col("id") + "x")])
    echo = replace(
        pipeline,
        results={"seen": {}},
        step=lambda _, seen, state, __: ({"seen": seen.sketch(Collect()).result()}, state),
    )
    order = data.draw(st.permutations([*range(12), *data.draw(st.lists(st.integers(0, 11)))]))
    ((_, results, _),) = steps([(WINDOWS[0][0], records[order])], echo, partitions)
    assert results["seen"].select("id", "word").rows() == [
        (f"{n}{x}", "a") for n in range(4) for x in ("", "x")
    ]


@pytest.mark.parametrize("stage", ["prepare", "step"])
def test_failure_names_its_window_and_spares_the_one_before(stage):
    def failing(*arguments):
        dataset = arguments[stage == "step"]
        if dataset.sketch(Collect()).result()["time"][0] > START:
            raise KeyError("depth")
        return getattr(pipeline, stage)(*arguments)

    running = steps(WINDOWS, replace(pipeline, **{stage: failing}))
    assert next(running)[0].start == START
    with pytest.raises(VastreamError, match=r"toy pipeline .* 2020-01-01T00:01:00\+00:00: KeyError: 'depth'"):
        next(running)


def test_unknown_engine_is_refused_with_the_cure():
    with pytest.raises(InputError, match="local or spark"):
        open_engine("steam")


def test_abandoned_run_does_not_wait_for_the_step_under_way():
    closed, waited = Event(), []

    def step(window, records, state, settings):
        if window != WINDOWS[0][0]:
            waited.append(closed.wait(60))
        return {}, state

    run = steps(WINDOWS, replace(pipeline, results={}, step=step))
    next(run)
    run.close()
    assert waited == []
    closed.set()
