"""Accuracy on real, labelled posts, which are not part of the repository."""

import json
import subprocess
import sys

import pytest

AT_LEAST = {"f1": 0.8, "coverage": 0.8, "continuity": 0.9, "placed": 0.7}


def output(*arguments, given=None):
    command = [sys.executable, *arguments]
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, check=True, timeout=600).stdout


@pytest.mark.slow
def test_crises_are_found_followed_and_placed(shared):
    posts = shared / "data/posts/crises.jsonl.gz"
    events = output("-m", "vastream", "events", "detect", posts, "--window", "6h", "--format", "jsonl")
    figures = json.loads(output(shared / "score_events.py", given=events))
    assert all(figures[name] >= least for name, least in AT_LEAST.items()), figures
    assert figures["misplaced"] <= 0.1, figures
