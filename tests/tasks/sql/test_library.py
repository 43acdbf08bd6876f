import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from vastream.core.errors import InputError, VastreamError
from vastream.tasks.sql import library as store
from vastream.tasks.sql.library import clear_history, forget, library, remember, save


def history():
    return [each.text for each in library().history]


def test_history_has_each_query_once_with_the_newest_first(monkeypatch):
    monkeypatch.setattr(store, "MAX_HISTORY", 3)
    for text in ("SELECT 1", "SELECT 2", "SELECT 3", " SELECT 2\n", "SELECT 4"):
        remember(text)
    assert history() == ["SELECT 4", "SELECT 2", "SELECT 3"]


def test_a_saved_query_is_replaced_by_name_and_outlasts_the_history():
    remember("SELECT 0")
    assert [save("../a  b", "SELECT 1"), save(" ../a b", "SELECT '\ud800é'")] == [False, True]
    clear_history()
    assert (history(), library().saved["../a b"].text) == ([], "SELECT '?é'")
    for _ in range(2):
        forget("../a b")
    assert library().saved == {}


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        (" ", "SELECT 1", "give the query a name"),
        ("n" * 81, "SELECT 1", "at most 80"),
        ("kept", " \n", "write a query first"),
        ("kept", "x" * 20_001, "at most 20,000"),
        ("another", "SELECT 1", "Delete one first"),
    ],
    ids=range(5),
)
def test_what_is_past_a_limit_is_refused(monkeypatch, name, text, said):
    monkeypatch.setattr(store, "MAX_SAVED", 1)
    save("kept", "SELECT 0")
    with pytest.raises(InputError, match=said):
        save(name, text)
    assert [each.text for each in library().saved.values()] == ["SELECT 0"]


def test_writers_at_once_lose_nothing():
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda n: save(f"query {n}", f"SELECT {n}"), range(16)))
    assert len(library().saved) == 16


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (json.dumps({"format": 2, "history": "new"}), "Upgrade vastream"),
        ('{"format": 1, "sav', "is damaged"),
        ('{"format": 1, "saved": [1]}', "is damaged"),
        ("[]", "is damaged"),
    ],
)
def test_a_newer_or_damaged_file_is_refused_and_left_as_it_is(home, content, said):
    (home / "sql").mkdir(parents=True)
    (file := home / "sql" / "queries.json").write_text(content)
    for use in (library, clear_history, lambda: remember("SELECT 1"), lambda: save("a", "SELECT 1")):
        with pytest.raises(VastreamError, match=said):
            use()
    assert file.read_text() == content
