from collections import Counter
from concurrent.futures import CancelledError
from threading import Event

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vastream.engines import local
from vastream.engines.local import LocalEngine

NUMBERS = pl.DataFrame({"n": range(20)})


class Listed:
    def create(self, part):
        return [part]

    def combine(self, results):
        return [part for result in results for part in result]


def parts(dataset):
    return dataset.sketch(Listed()).result()


@pytest.fixture(params=[1, 2, 7], scope="module")
def count(request):
    return request.param


@pytest.mark.parametrize("rows", [0, 3, 20])
def test_partitions_are_even_and_keep_the_order(count, rows):
    cut = parts(LocalEngine(count).dataset(NUMBERS[:rows]))
    assert pl.concat(cut).equals(NUMBERS[:rows])
    assert len(cut) == count
    assert max(map(len, cut)) - min(map(len, cut)) <= 1


def test_small_frame_is_one_partition_and_a_large_one_has_none_too_large(monkeypatch):
    assert len(parts(LocalEngine().dataset(NUMBERS))) == 1
    monkeypatch.setattr(local, "MAX_PARTITION_ROWS", 7)
    assert max(map(len, parts(LocalEngine().dataset(NUMBERS)))) <= 7


def test_map_is_lazy_and_a_cache_computes_each_partition_once(count):
    calls = []
    mapped = LocalEngine(count).dataset(NUMBERS).map(calls.append)
    cached = mapped.cache()
    assert not calls
    for progress in [cached.zip(cached).sketch(Listed()) for _ in range(3)]:
        progress.result()
    assert len(calls) == count
    parts(mapped)
    assert len(calls) == 2 * count


def test_zip_pairs_each_partition_with_its_own_counterpart(count):
    dataset = LocalEngine(count).dataset(NUMBERS)
    assert all((part * 2).equals(twice) for part, twice in parts(dataset.zip(dataset.map(lambda p: p * 2))))
    with pytest.raises(ValueError, match="derived from the same"):
        dataset.zip(LocalEngine(count + 1).dataset(NUMBERS))


@given(keys=st.lists(st.none() | st.integers(0, 5)))
def test_first_row_of_each_key_counts_its_copies_in_all_partitions(count, keys):
    dataset = LocalEngine(count).dataset(pl.DataFrame({"key": keys}, {"key": pl.Int64}))
    unseen = Counter(keys)
    copies = pl.concat(parts(dataset.copies(pl.DataFrame.to_series)))
    assert copies.to_list() == [unseen.pop(key, 0) for key in keys]


def test_partial_results_grow_to_the_whole(count):
    partials = list(LocalEngine(count).dataset(NUMBERS).map(len).sketch(Listed()))
    assert [each.fraction for each in partials] == [done / count for done in range(1, count + 1)]
    assert [len(each.value) for each in partials] == list(range(1, count + 1))
    assert sum(partials[-1].value) == 20


def test_cancel_starts_no_further_partition():
    started, gate = [], Event()
    dataset = LocalEngine(1_000).dataset(NUMBERS).map(lambda part: (started.append(part), gate.wait(60)))
    progress = dataset.sketch(Listed())
    progress.cancel()
    gate.set()
    with pytest.raises(CancelledError):
        progress.result()
    assert list(progress) == []
    assert len(started) < 1_000


def test_failure_in_one_partition_reaches_the_caller(count):
    dataset = LocalEngine(count).dataset(NUMBERS).map(lambda part: 1 / (19 not in part["n"])).cache()
    for ask in (
        parts,
        lambda each: list(each.sketch(Listed())),
        lambda each: each.copies(lambda n: pl.Series([n])),
    ):
        with pytest.raises(ZeroDivisionError):
            ask(dataset)
