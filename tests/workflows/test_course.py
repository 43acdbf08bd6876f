from unittest.mock import Mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vastream.core.errors import Unreachable
from vastream.core.workflow import RETRIES, Outcome, answer
from vastream.engines.stream import now
from vastream.tasks import runs
from vastream.tasks.runners.course import Course
from vastream.tasks.runners.runs import OPEN, Run
from vastream.tasks.workflows.catalog import workflow

MOVES = [*["take", "done"] * 12, "stumble", "stumble", "fail", "skip", "cancel"]


@given(st.randoms(use_true_random=True), st.integers(0, 3), st.booleans())
def test_any_course_ends_and_promotes_only_after_all_went_well_and_was_approved(random, items, approved):
    course = Course.begin(Run(id="rivers_refine/a", created=now()), workflow("rivers_refine"))
    outcome, promoting = Outcome(items=list(range(items)), question=["Well?"]), False
    while course.run.state in OPEN:
        course = Course.model_validate_json(course.model_dump_json())
        move, ready = random.choice(MOVES), course.ready(True) + course.ready(False)
        name = random.choice([*course.held] or [""])
        if course.run.state == "waiting":
            course = course.ended("approve", "done" if approved else "skipped", answer(approved, "Ada", ""))
        elif move == "take" and ready:
            task = random.choice(ready)
            before = {each.name for each in course.workflow.before(task.task)}
            assert {each.state for each in course.run.tasks if each.task in before} <= {"done"}
            assert not course.cancelling
            promoting |= task.task == "promote"
            course = course.taken(task, "member")
        elif move == "stumble" and name:
            course = course.stumbled(name, "Killed.")
        elif move == "done" and name:
            course = course.ended(name, "done", outcome)
        elif name and random.random() < 0.3 and move in ("fail", "skip"):
            course = course.ended(name, "failed" if move == "fail" else "skipped", Outcome())
        elif move == "cancel" and random.random() < 0.3:
            course = course.but(cancelling=True).settled()
    states = {each.state for each in course.run.tasks}
    assert not states & {"pending", "running", "waiting"}
    assert max(each.tries for each in course.run.tasks) <= RETRIES + 1
    assert approved or not promoting
    assert (course.run.state == "failed") == ("failed" in states)


def test_following_outlasts_a_few_unanswered_looks_but_not_many(monkeypatch):
    silent, done = Unreachable("timed out"), Run(id="toy_inspect/1", created=now(), state="done")
    monkeypatch.setattr(runs, "_LOOK_SECONDS", 0)
    monkeypatch.setattr(runs, "run", Mock(side_effect=[silent] * 5 + [done] + [silent] * 6))
    assert runs.follow(done.id) == done
    with pytest.raises(Unreachable):
        runs.follow(done.id)
