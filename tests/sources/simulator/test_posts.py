from datetime import timedelta, timezone
from itertools import combinations, islice

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vastream.core.errors import InputError
from vastream.core.records import POSTS
from vastream.sources.simulator.posts import MAX_BATCH, START, PostSimulator

MINUTE = timedelta(minutes=1)
DEMO = PostSimulator(rate=150, beat=10 * MINUTE)
DEMO_END = START + 30 * DEMO.beat
WORDS = pl.col("text").str.replace_all(r"https\S+|@\w+", "").str.to_lowercase().str.extract_all(r"\w+")


def run(simulator, start, end):
    return pl.concat(batch.posts.with_columns(batch.planted) for batch in simulator.batches(start, end))


@pytest.fixture(scope="module")
def posts():
    return run(DEMO, START, DEMO_END)


@pytest.fixture(scope="module")
def truth():
    return {story["id"]: story for story in DEMO.truth(START, DEMO_END).to_dicts()}


def test_posts_are_in_time_order_with_unique_ids(posts):
    assert posts.drop("planted").schema == POSTS
    assert posts["time"].is_sorted()
    assert posts["id"].is_unique().all()
    assert posts["id"].str.contains(r"^\d{19}$").all()
    assert set(posts["source"]) == {"simulated"}
    assert not posts["text"].str.contains(r"[{}\[\]|<>]|\$[a-zA-Z]|  |^ | $").any()


@settings(max_examples=6)
@given(st.integers(0, 17_000), st.integers(1, 1_000))
def test_a_run_begun_in_the_middle_gives_the_same_posts(posts, seconds, length):
    start = START + timedelta(seconds=seconds)
    end = start + timedelta(seconds=length)
    resumed = run(DEMO, start.astimezone(timezone(timedelta(hours=9))), end)
    assert resumed.equals(posts.filter(pl.col("time").is_between(start, end, closed="left")))


def test_the_seed_decides_the_posts():
    one, again, other = (run(PostSimulator(50, seed), START, START + 2 * MINUTE) for seed in (1, 1, -2))
    assert one.equals(again)
    assert set(one["text"]).isdisjoint(other["text"])


@pytest.mark.parametrize("rate", [0.01, 2, 50, 2000])
def test_a_short_run_has_as_many_posts_as_the_rate_says(rate):
    count = run(PostSimulator(rate), START, START + 5 * MINUTE).height
    assert count == pytest.approx(5 * rate, rel=0.01, abs=0.5)


def test_a_day_keeps_the_rate_and_swings_three_to_one():
    hours = [batch.posts for batch in islice(PostSimulator(10, beat=60 * MINUTE).batches(), 24)]
    counts = [hour.height for hour in hours]
    assert sum(counts) == 14_400
    assert max(counts) / min(counts) == pytest.approx(3, rel=0.05)
    breakfasts = pl.concat(hours).filter(pl.col("text").str.contains("(?i)breakfast"))
    assert set(breakfasts["time"].dt.hour()) == set(range(5, 11))


@pytest.mark.slow
def test_chatter_follows_zipf_with_a_long_tail_in_bounded_batches():
    batches = list(PostSimulator(310_000).batches(end=START + MINUTE))
    assert max(batch.posts.height for batch in batches) <= MAX_BATCH
    chatter = pl.concat(batch.posts.filter(batch.planted.is_null()) for batch in batches)
    counts = chatter.select(WORDS.explode())["text"].value_counts(sort=True)["count"].to_numpy()
    ranks = np.geomspace(1, 50_000, 60).astype(int)
    assert 70_000 < len(counts) < 150_000
    assert -1.35 < np.polyfit(np.log(ranks), np.log(counts[ranks - 1]), 1)[0] < -0.9


def test_posts_agree_with_the_truth(posts, truth):
    assert set(posts["planted"]) == {*truth, "spam", None}
    for name, story in truth.items():
        own = posts.filter(planted=name)
        assert story["born"] <= own["time"].min() < story["born"] + DEMO.beat
        assert min(story["died"], DEMO_END) - DEMO.beat <= own["time"].max() < story["died"]
        located = own.drop_nulls("lat")
        if story["place"] is None:
            assert located.is_empty()
        elif located.height > 5:
            middle = (located["lat"].median(), located["lon"].median())
            assert middle == pytest.approx((story["lat"], story["lon"]), abs=0.1)


def test_merged_and_unsplit_stories_join_words_that_their_parts_keep_apart(posts, truth):
    merges = {name: story["merged_from"] for name, story in truth.items() if story["merged_from"]}
    splits = {story["split_from"]: [] for story in truth.values() if story["split_from"]}
    for name, story in truth.items():
        splits.get(story["split_from"], []).append(name)
    assert min(len(merges), len(splits)) >= 3

    def share_with_both(name, parts):
        uses = [WORDS.list.set_intersection(truth[part]["keywords"]).list.len() > 1 for part in parts]
        return posts.filter(planted=name).select((uses[0] & uses[1]).mean()).item()

    for whole, parts in (merges | splits).items():
        assert share_with_both(whole, parts) > 0.6
        assert [share_with_both(part, parts) for part in parts] == [0, 0]
        before, after = (parts, [whole]) if whole in merges else ([whole], parts)
        assert {truth[name]["died"] for name in before} == {truth[name]["born"] for name in after}


@pytest.mark.parametrize("seed", range(5))
def test_the_first_five_beats_hold_every_kind_of_change(seed):
    end = START + 5 * MINUTE
    truth = PostSimulator(seed=seed).truth(START, end)
    assert truth["born"].min() == START + MINUTE
    assert set(truth.filter(pl.col("died") < end)["ending"]) == {"merge", "split", "death"}


def test_a_long_demo_is_busy_and_never_doubles_a_kind_or_a_city():
    truth = DEMO.truth(START, START + 400 * DEMO.beat)
    assert truth["id"].is_unique().all()
    alive = []
    for beat in range(10, 400):
        now = truth.filter(pl.lit(START + beat * DEMO.beat).is_between("born", "died", closed="left"))
        kinds = [name.split("-")[:-1] for name in now["id"]]
        assert all(set(one).isdisjoint(other) for one, other in combinations(kinds, 2))
        assert now["place"].drop_nulls().is_unique().all()
        alive.append(now.height)
    assert 8 <= np.median(alive) <= max(alive) <= 14


def test_shares_of_stories_and_reposts_are_realistic(posts):
    stories = posts.filter(pl.col("planted") != "spam")
    assert 0.15 < stories.height / posts.height < 0.3
    assert 0.2 < stories["text"].str.starts_with("RT @").mean() < 0.35
    assert 12 < posts["text"].str.split(" ").list.len().mean() < 16


def test_spam_repeats_a_few_texts(posts):
    spam = posts.filter(planted="spam")
    gist = spam.select(WORDS.list.head(6).list.join(" "))["text"]
    assert gist.value_counts()["count"].max() > 100
    assert gist.n_unique() < spam.height / 30


def test_a_thin_stream_has_few_stories_of_ten_posts_a_beat():
    stories = run(PostSimulator(50), START, START + 20 * MINUTE).filter(pl.col("planted") != "spam")
    sizes = stories.group_by("planted", beat=pl.col("time").dt.truncate("1m")).len()
    assert sizes["len"].min() >= 10
    assert sizes["beat"].value_counts()["count"].max() == 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: PostSimulator(rate=0), "more than 0"),
        (lambda: PostSimulator(rate=float("nan")), "more than 0"),
        (lambda: PostSimulator(rate=1e9), "10,000,000"),
        (lambda: PostSimulator(beat=timedelta(0)), "1 second to 1 day"),
        (lambda: DEMO.batches(START.replace(tzinfo=None)), "no zone"),
        (lambda: DEMO.batches(START.replace(year=1990)), "year 1990"),
        (lambda: DEMO.truth(START, START - MINUTE), "before the start"),
    ],
)
def test_bad_arguments_are_refused_at_once(call, message):
    with pytest.raises(InputError, match=message):
        call()
