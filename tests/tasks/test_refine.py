from datetime import timedelta

import pytest

from tests.toy.pipelines.toy import START, batch
from tests.toy.streams import analysed, stored, until, work
from vastream.core.errors import InputError, VastreamError
from vastream.engines import runs
from vastream.tasks import jobs, refine
from vastream.tasks.ingest import append


@pytest.fixture(autouse=True)
def ten_windows(stream):
    append(stream, [batch(range(630))])
    work(stream)


def minute(count):
    return START + timedelta(minutes=count)


def states(stream):
    return [version.state for version in refine.versions(stream)]


def test_range_is_warmed_up_then_filled_in_and_kept_up_when_promoted(stream, monkeypatch):
    monkeypatch.setattr(refine, "WARM_UP_WINDOWS", 2)
    version = refine.replay(stream, {"weight": 2}, minute(5), minute(7))
    assert [row[1] for row in stored(stream, version)["summary"]] == [360, 480]
    refine.promote(stream, version)
    assert stored(stream) == analysed(stream, [batch(range(600))], weight=2)
    append(stream, [batch(range(630, 750))])
    work(stream)
    assert stored(stream) == analysed(stream, [batch(range(720))], weight=2)
    assert refine.rollback(stream) == 1
    assert stored(stream) == analysed(stream, [batch(range(720))])


def test_promoted_longer_window_leaves_its_open_one_open(stream):
    refine.promote(stream, refine.replay(stream, {"window": "4m"}))
    append(stream, [batch(range(630, 750))])
    work(stream)
    assert stored(stream) == analysed(stream, [batch(range(720))], window="4m")


@pytest.mark.parametrize(("changes", "start"), [({"weight": 0}, None), ({}, minute(99)), ({}, minute(10))])
def test_bad_settings_and_empty_ranges_are_refused_at_once(stream, changes, start):
    with pytest.raises(InputError):
        refine.start_replay(stream, changes, start)
    assert states(stream) == ["live"]


@pytest.mark.parametrize("ending", ["failed", "cancelled"])
def test_unfinished_replay_leaves_nothing(stream, monkeypatch, ending):
    before, step = stored(stream), runs.run_steps

    def cancelling(*arguments):
        jobs.cancel(stream, jobs.jobs(stream)[0].id)
        return step(*arguments)

    monkeypatch.setattr(runs, "run_steps", cancelling)
    job = refine.start_replay(stream, {"poison": "w1" if ending == "failed" else ""})
    until(lambda: jobs.job(stream, job.id).state == ending)
    assert (states(stream), stored(stream), stored(stream, 2)["words"]) == (["live", ending], before, [])
    with pytest.raises(InputError, match=ending):
        refine.promote(stream, 2)


def test_work_whose_process_is_gone_shows_as_interrupted(stream):
    job = refine.start_replay(stream, {})
    until(lambda: jobs.job(stream, job.id).state == "done" and not stream.archive.held(f"job-{job.id}"))
    stream.write(f"job/{job.id}", job)
    stream.update_version(2, state="replaying")
    assert (jobs.job(stream, job.id).state, states(stream)) == ("interrupted", ["live", "interrupted"])


def test_of_two_promotions_at_once_one_wins_and_the_other_is_told(stream):
    slow, quick = refine.replay(stream, {}, None, minute(9)), refine.replay(stream, {})
    with pytest.raises(VastreamError, match="version 3 was made live meanwhile"):
        refine.promote(stream, slow, lambda _: refine.promote(stream, quick))
    refine.discard(stream, slow)
    with pytest.raises(InputError, match="is live"):
        refine.discard(stream, quick)
    assert states(stream) == ["ready", "discarded", "live"]
