"""Detection on small made-up streams, each of which shows one behaviour."""

import polars as pl
import pytest

from tests.events.runs import FLOOD, QUAKE, STRIKE, WINDOW, Writer, detect, invented, number, stream
from vastream.events import bursts, outcome, precedents
from vastream.events.results import RESULTS
from vastream.sources.simulator.posts import START

ADVERT = "Win a brand new phone today, claim this amazing offer before midnight strikes and stocks vanish"


@pytest.fixture
def write():
    return Writer()


def among_chatter(write, windows, **arguments):
    """A run over some texts in each numbered window, after a window of chatter alone."""
    return detect(
        stream({at: write.chatter(150) + texts for at, texts in {0: [], **windows}.items()}), **arguments
    )


def later(run):
    """The events after the first window, in which made-up chatter is as new as any story."""
    return run["events"].filter(pl.col("at") > 0)


def changes(run):
    return later(run).select("at", "change").sort("at", "change").rows()


def located(texts, place):
    return [f"{text} in {place}" for text in texts]


def test_story_is_born_goes_on_under_one_id_and_dies(write):
    windows = {at: write.about(QUAKE, 30 * (at < 4)) for at in range(1, 8)}
    run = among_chatter(write, windows, changes={"story.patience": 2})
    assert changes(run) == [(1, "birth"), (2, "continue"), (3, "continue")]
    (name,) = later(run)["event_id"].unique()
    assert run["flows"].select("at", "source_id", number("source_window").alias("from"), "kind").rows() == [
        (2, name, 1, "continue"),
        (3, name, 2, "continue"),
        (6, name, 3, "death"),
    ]


def test_event_holds_its_posts_with_their_reposts_and_ranks_its_words(write):
    story = [f"#bigone {text}" for text in write.about(QUAKE, 30)]
    run = among_chatter(write, {1: story + [f"RT @news: {story[0]}"] * 10})
    (event,) = later(run).join(run["members"], on="event_id").to_dicts()
    assert set(event["post_ids"]) == {f"1-{n}" for n in range(150, 190)}
    assert (event["posts"], event["originals"], event["keywords"][0]) == (40, 30, "bigone")
    assert set(event["keywords"][1:]) <= set(QUAKE.split())
    typical = run["typical"].filter(at=1)
    assert event["headline"] == typical["text"][0]
    assert (event["place"], typical["copies"].sum()) == (None, 40)


def test_stories_merge_and_split_again(write):
    def apart():
        return write.about(QUAKE, 40) + write.about(STRIKE, 30)

    def together():
        return write.about(f"{QUAKE} {STRIKE}", 70, words=6)

    run = among_chatter(write, {1: apart(), 2: together(), 3: together(), 4: apart(), 5: apart()})
    assert changes(run) == [
        *[(1, "birth")] * 2,
        (2, "merge"),
        (3, "continue"),
        *[(4, "split")] * 2,
        *[(5, "continue")] * 2,
    ]
    assert run.events(QUAKE)["event_id"].n_unique() == 1, "the larger story keeps the id"
    assert run["flows"].filter(kind="merge")["source_id"].n_unique() == 2
    assert run["flows"].filter(kind="split")["target_id"].n_unique() == 2


def test_story_keeps_its_id_through_a_lull(write):
    run = among_chatter(write, {1: write.about(QUAKE, 30), 2: [], 3: [], 4: write.about(QUAKE, 8)})
    assert changes(run) == [(1, "birth"), (4, "continue")]


def test_long_story_does_not_become_its_own_background_until_it_is_a_habit(write):
    windows = {at: write.about(QUAKE, 30) for at in range(1, 9)}
    quick = {"burst.half_life": 2, "story.patience": 2}
    assert len(changes(among_chatter(write, windows, changes=quick))) == 8
    habitual = among_chatter(write, windows, changes={**quick, "story.habit": 2})
    assert changes(habitual) == [(1, "birth"), (2, "continue"), (3, "continue")]
    assert habitual["flows"]["kind"][-1] == "death"


def test_most_similar_earlier_event_is_found_after_its_death(write):
    windows = {1: write.about(FLOOD, 30) + write.about(STRIKE, 30), 2: write.about(QUAKE, 30)}
    run = among_chatter(write, {**windows, 50: write.about(FLOOD, 30)})
    first, again = run.events(FLOOD).to_dicts()
    assert (first["similar_id"], again["change"]) == (None, "birth")
    assert (again["similar_id"], again["similar_window"]) == (first["event_id"], START + WINDOW)
    assert 0.8 < again["similarity"] <= 1


def test_same_kind_of_story_far_away_is_a_new_event(write):
    windows = {1: "Calgary", 2: "Calgary", 4: "Manila", 5: "Manila"}
    run = among_chatter(write, {at: located(write.about(FLOOD, 30), city) for at, city in windows.items()})
    assert changes(run) == [(1, "birth"), (2, "continue"), (4, "birth"), (5, "continue")]
    assert later(run)["place"].to_list() == ["Calgary, Canada"] * 2 + ["Manila, Philippines"] * 2
    assert later(run)["similar_id"][2] == later(run)["event_id"][0]


def test_coordinates_place_an_event_that_names_no_place(write):
    posts = stream([write.chatter(150), write.about(QUAKE, 30)], lat=pl.lit(-12.05), lon=pl.lit(-77.04))
    assert later(detect(posts))["place"].to_list() == ["Lima, Peru"]


SPAM = {
    "copies": lambda n, word: ADVERT,
    "reposts": lambda n, word: f"RT @user{n}: {ADVERT}",
    "cut reposts": lambda n, word: f"RT @{'u' * (1 + n % 15)}: {ADVERT}"[:100] + ("…", "...")[n % 2],
    "changed link and number": lambda n, word: f"@user{n} {ADVERT} {n} https://t.co/{word}",
    "changed word": lambda n, word: f"{ADVERT} {word}",
    "changed codes": lambda n, word: f"{word} {ADVERT} #x{word} y{n}",
}


@pytest.mark.parametrize("kind", SPAM)
def test_reposts_and_spam_alone_make_no_event(write, kind):
    spam = [SPAM[kind](n, word) for n, word in enumerate(invented("z", 200))]
    assert changes(among_chatter(write, {1: spam, 2: spam})) == []


def test_reposts_alone_do_not_keep_an_event_going(write):
    story = write.about(QUAKE, 30)
    assert changes(among_chatter(write, {1: story, 2: [f"RT @a: {story[0]}"] * 100})) == [(1, "birth")]


@pytest.mark.parametrize(("author", "events"), [("bot", 0), (None, 1)])
def test_one_author_makes_no_event_but_unknown_authors_do(write, author, events):
    posts = stream([write.chatter(150), write.about(QUAKE, 30)], author=pl.lit(author, pl.String))
    assert len(changes(detect(posts))) == events


def test_placed_story_is_found_in_the_very_first_window_and_goes_on(write):
    run = detect(stream([write.chatter(150) + located(write.about(QUAKE, 30), "Lima") for _ in range(3)]))
    assert run.events(QUAKE)["change"].to_list() == ["birth", "continue", "continue"]


@pytest.mark.parametrize("before", [[], [[None]]], ids=["first", "after a window without words"])
def test_streams_own_habits_do_not_outlast_the_first_window(write, before):
    windows = [*before, *(write.chatter(2_000) + write.about(STRIKE, 100) for _ in range(3))]
    assert detect(stream(windows))["events"].filter(pl.col("at") > len(before)).is_empty()


def test_history_outlasts_a_gap(write):
    habit = {at: write.about(STRIKE, 30) for at in (0, 1, 5_000)}
    run = among_chatter(write, {**habit, 5_000: habit[5_000] + write.about(QUAKE, 30)})
    assert changes(run) == [(5_000, "birth")]
    assert run.events(QUAKE).height == 1


def test_swings_of_volume_alone_make_no_event(write):
    volumes = (300, 100, 50, 50, 1_000, 5_000, 50, 5_000, 300)
    assert changes(detect(stream([write.chatter(posts) for posts in volumes]))) == []


@pytest.mark.parametrize(("posts", "story"), [(50, 8), (50, 50), (30_000, 150)])
def test_story_is_found_in_a_window_of_any_size(write, posts, story):
    run = detect(stream([write.chatter(posts), write.chatter(posts - story) + write.about(QUAKE, story)]))
    assert changes(run) == [(1, "birth")]
    assert 0.9 * story <= run.events(QUAKE)["posts"].item() <= 1.2 * story


@pytest.mark.parametrize("partitions", [1, 7])
def test_windows_with_nothing_to_read_give_empty_tables_and_spare_a_live_story(write, partitions):
    blanks = [[None], ["", " "], ["the"] * 9, ["🔥 https://t.co/x"]]
    posts = stream([write.chatter(150), write.about(QUAKE, 30), *blanks, write.about(QUAKE, 30)])
    run = detect(posts, partitions=partitions)
    assert changes(run) == [(1, "birth"), (6, "continue")]
    assert all(run[name].select(schema.names()).schema == schema for name, schema in RESULTS.items())


def test_windows_whose_posts_are_all_filtered_out_are_empty(write):
    source = pl.when(number("time") % 2 == 1).then(pl.lit("odd"))
    posts = stream(
        [write.chatter(150) + located(write.about(QUAKE, 30), "Lima") for _ in range(4)], source=source
    )
    run = detect(posts, {"text.sources": "odd"})
    assert run["summary"].select("posts", "events").rows() == [(0, 0), (180, 1)] * 2


def test_story_is_found_in_a_sample(write):
    posts = stream([write.chatter(1_500), write.chatter(1_300) + write.about(QUAKE, 200)])
    run = detect(posts, {"text.sample": 0.2})
    assert changes(run) == [(1, "birth")]
    assert 25 < run.events(QUAKE)["posts"].item() < 60


@pytest.mark.slow
def test_state_stays_bounded_under_ever_new_words_and_stories(write, monkeypatch):
    monkeypatch.setattr(bursts, "MAX_REMEMBERED", 500)
    monkeypatch.setattr(outcome, "MAX_STORIES", 5)
    monkeypatch.setattr(precedents, "MAX_PRECEDENTS", 8)
    fresh = iter(invented("z", 10_000))

    def words(count):
        return " ".join(next(fresh) for _ in range(count))

    windows = {at: write.about(words(10), 20) + [words(5) for _ in range(30)] for at in range(1, 25)}
    run = among_chatter(write, windows, changes={"story.patience": 10_000})
    assert changes(run) == [(at, "birth") for at in windows]
    for state in run.states:
        assert max(state["words"].height, state["pairs"].height) <= 502
        assert state["stories"].height <= 6
        assert state["precedents"]["similar_id"].n_unique() <= 8
    sizes = [sum(table.estimated_size() for table in state.values()) for state in run.states]
    assert max(sizes[16:]) < 1.2 * max(sizes[:12])
