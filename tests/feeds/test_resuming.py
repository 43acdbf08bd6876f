"""Every kind goes on from where it was, with no gap and no double."""

from concurrent.futures import CancelledError

import pytest

from tests.feeds.following import followed, reaches
from tests.feeds.rigs import RIGS
from tests.feeds.serving import until
from vastream.tasks.feeds.gate import Gate
from vastream.tasks.feeds.listing import standings

pytestmark = pytest.mark.parametrize("rig", RIGS, indirect=True)


def test_what_came_while_it_was_down_is_stored_once(rig):
    rig.publish(range(3))
    with followed(rig.feed):
        until(lambda: len(rig.stored()) >= 3)
        reaches(rig.feed, lambda progress: progress.records)
        assert [each.state for each in standings()] == ["live"]
    assert [each.state for each in standings()] == ["stopped"]
    rig.publish(range(3, 11))
    with followed(rig.feed):
        until(lambda: len(rig.stored()) >= 11)
        rig.publish([11])
        until(lambda: len(rig.stored()) >= 12)
    assert rig.stored() == list(range(12))


@pytest.mark.parametrize("when", ["before the records", "between the records and the place"])
def test_a_crash_loses_and_doubles_nothing(rig, when, monkeypatch):
    let_in, crashes = Gate.let_in, []

    def crashing(gate, batch):
        if batch.records.is_empty():
            return let_in(gate, batch)
        if when != "before the records":
            let_in(gate, batch)
        crashes.append(batch)
        raise CancelledError

    rig.publish(range(5))
    with monkeypatch.context() as patch:
        patch.setattr(Gate, "let_in", crashing)
        with followed(rig.feed):
            until(lambda: crashes)
    rig.publish([5])
    with followed(rig.feed):
        until(lambda: 5 in rig.stored())
    assert rig.stored() == list(range(6))
