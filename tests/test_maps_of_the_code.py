"""The pages that lead into the code name only files and tests that exist."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def is_there(path, test):
    if not (found := ROOT / path).exists() or not test:
        return found.exists()
    return any(getattr(each, "name", "") == test for each in ast.parse(found.read_bytes()).body)


@pytest.mark.parametrize("page", ["papers.md", "architecture.md"])
def test_every_path_and_test_that_a_page_names_exists(page):
    named = re.findall(r"`([\w.]+/[\w./]*)(?:::(\w+))?`", (ROOT / "docs" / page).read_text("utf-8"))
    assert len(named) > 50
    assert [each for each in named if not is_there(*each)] == []


def test_each_idea_of_the_five_papers_has_its_code_and_its_test():
    tables = re.findall(r"\| idea .*\n.*\n((?:\|.*\n)+)", (ROOT / "docs/papers.md").read_text("utf-8"))
    assert len(tables) == 5
    for row in "".join(tables).splitlines():
        assert re.fullmatch(r"\|[^|]+\| (`[\w./]+`,? )+\| `tests/[\w/]+\.py::test_\w+` \|", row), row
