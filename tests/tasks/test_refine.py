from concurrent.futures import CancelledError
from datetime import timedelta

import pytest

from tests.toy.pipelines.toy import START, batch
from tests.toy.streams import analysed, stored, work
from vastream.core.errors import InputError, VastreamError
from vastream.tasks import refine, replay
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
    monkeypatch.setattr(replay, "WARM_UP_WINDOWS", 2)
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
        refine.replay(stream, changes, start)
    assert states(stream) == ["live"]


@pytest.mark.parametrize("ending", ["failed", "cancelled"])
def test_unfinished_replay_leaves_nothing(stream, ending):
    before = stored(stream)

    def progress(done):
        if ending == "cancelled" and done > 0.5:
            raise CancelledError

    with pytest.raises(VastreamError if ending == "failed" else CancelledError):
        refine.replay(stream, {"poison": "w1" if ending == "failed" else ""}, progress=progress)
    assert (states(stream), stored(stream), stored(stream, 2)["words"]) == (["live", ending], before, [])
    with pytest.raises(InputError, match=ending):
        refine.promote(stream, 2)


def test_replay_whose_process_is_gone_shows_as_interrupted_and_is_taken_up_again(stream):
    whole = stored(stream, refine.replay(stream, {"weight": 2}))
    stream.update_version(2, state="replaying")
    assert states(stream) == ["live", "interrupted"]
    assert refine.replay(stream, {"weight": 2}) == 2
    assert (states(stream), stored(stream, 2)) == (["live", "ready"], whole)


def test_equal_replay_is_computed_once_until_the_stream_has_more(stream):
    told = []
    versions = [refine.replay(stream, {"weight": 2}, progress=each) for each in (None, told.append)]
    assert (versions, told) == ([2, 2], [])
    append(stream, [batch(range(630, 750))])
    work(stream)
    assert refine.replay(stream, {"weight": 2}) == 3


def test_versions_replayed_together_are_as_those_replayed_alone(stream):
    wanted = [{"weight": 2}, {"window": "2m"}, {"weight": 3}]
    versions = [replay.plan(stream, replay.draft(stream, each)) for each in wanted]
    groups = replay.groups(stream, versions)
    assert groups == [[2, 4], [3]]
    for group in groups:
        replay.replay_together(stream, group)
    for version, changes in zip(versions, wanted, strict=True):
        assert stored(stream, version) == analysed(stream, [batch(range(600))], **changes)


def test_of_two_promotions_at_once_one_wins_and_the_other_is_told(stream):
    slow, quick = refine.replay(stream, {}, None, minute(9)), refine.replay(stream, {})
    with pytest.raises(VastreamError, match="version 3 was made live meanwhile"):
        refine.promote(stream, slow, lambda _: refine.promote(stream, quick))
    refine.discard(stream, slow)
    with pytest.raises(InputError, match="is live"):
        refine.discard(stream, quick)
    assert states(stream) == ["ready", "discarded", "live"]


def test_second_rollback_of_one_promotion_does_not_undo_another(stream):
    for weight in (2, 3):
        refine.promote(stream, refine.replay(stream, {"weight": weight}))
    assert refine.rollback(stream, expected=3) == 2
    with pytest.raises(VastreamError, match="version 3 is no longer live"):
        refine.rollback(stream, expected=3)
