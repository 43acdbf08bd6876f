"""Detection against the simulator's truth, and its independence of how the posts arrive."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.events.runs import detect, number, simulate

pytestmark = pytest.mark.slow


def matched(posts, run):
    """Each event with what most of its posts were `planted` as, and how many of them it `held`."""
    members = run["members"].explode("post_ids").join(posts, left_on="post_ids", right_on="id")
    votes = members.group_by("at", "event_id", "planted").len("held").sort("held", "planted")
    return run["events"].join(votes.unique(["at", "event_id"], keep="last"), on=["at", "event_id"]).sort("at")


def stories(posts, truth):
    planted = posts.group_by(number("time"), "planted").len("size")
    return planted.join(truth.rename(lambda name: f"true_{name}"), left_on="planted", right_on="true_id")


@pytest.fixture(scope="module", params=[(1_500, 1, 20), (20_000, 3, 6)], ids=str)
def simulated(request):
    """Every story in every window with its event, and the events that are no story."""
    per_window, seed, windows = request.param
    posts, truth = simulate(per_window, windows, seed)
    events, planted = matched(posts, detect(posts.drop("planted"))), stories(posts, truth)
    on = ["at", "planted"]
    return planted.join(events, on=on, how="left").sort("at"), events.join(planted, on=on, how="anti")


def test_each_story_is_one_event_with_its_posts(simulated):
    found, _ = simulated
    assert not found.select("at", "planted").is_duplicated().any()
    loud = found.filter(pl.col("size") >= 0.03 * pl.col("size").sum().over("at"))
    assert loud["event_id"].is_not_null().mean() >= 0.95
    assert (found["held"] / found["size"]).mean() >= 0.9
    assert (found["held"] / found["posts"]).mean() >= 0.9


def test_spam_is_no_event_and_chatter_seldom_after_the_first_window(simulated):
    found, false = simulated
    assert "spam" not in false["planted"]
    assert false.filter(pl.col("at") > 0)["posts"].sum() < 0.05 * found["posts"].sum()


def test_stories_are_placed_near_their_cities_or_nowhere(simulated):
    found = simulated[0].drop_nulls("event_id")
    near = ((pl.col("lat") - pl.col("true_lat")).abs() < 2) & ((pl.col("lon") - pl.col("true_lon")).abs() < 3)
    assert found.drop_nulls("true_lat").select(near.fill_null(False).mean()).item() >= 0.9
    assert found.filter(pl.col("true_lat").is_null())["place"].is_null().all()


def test_story_keeps_one_id_and_begins_as_it_was_planted(simulated):
    lives = (
        simulated[0]
        .drop_nulls("event_id")
        .group_by("planted")
        .agg(
            pl.col("change", "true_merged_from", "true_split_from").first(), ids=pl.col("event_id").n_unique()
        )
    )
    assert lives["ids"].max() == 1
    planted = [
        "merge" if merged else "split" if split else "birth"
        for merged, split in lives.select("true_merged_from", "true_split_from").rows()
    ]
    assert set(planted) == {"birth", "merge", "split"}
    assert lives["change"].to_list() == planted


def test_stories_are_found_at_fifty_posts_a_window():
    posts, truth = simulate(50, 24)
    events, planted = matched(posts, detect(posts.drop("planted"))), stories(posts, truth)
    found = planted.join(events, on=["at", "planted"])
    assert found.height == events.height >= 0.7 * planted.height


@pytest.fixture(scope="module")
def plain():
    posts = simulate(600, 6)[0].drop("planted")
    # Many posts share a time, so that ties must be broken.
    posts = posts.with_columns(pl.col("time").dt.truncate("1m"))
    run = detect(posts, partitions=1)
    assert {"birth", "continue", "merge", "split"} == set(run["events"]["change"])
    return posts, run


@pytest.mark.parametrize("partitions", [2, 7])
def test_results_are_the_same_at_any_number_of_partitions(plain, partitions):
    posts, run = plain
    assert_same(detect(posts, partitions=partitions), run)


def test_results_are_the_same_for_shuffled_and_repeated_posts(plain):
    posts, run = plain
    assert_same(detect(pl.concat([posts, posts[::3]]).sample(fraction=1, shuffle=True, seed=1)), run)


def assert_same(run, expected):
    for name, table in expected.tables.items():
        assert_frame_equal(run[name], table, check_exact=True)
    for name, table in expected.states[-1].items():
        assert_frame_equal(run.states[-1][name], table, check_exact=True, check_row_order="key" not in table)
