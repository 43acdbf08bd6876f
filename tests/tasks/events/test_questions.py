from datetime import timedelta

import polars as pl
import pytest

from tests import news
from vastream.core.errors import InputError
from vastream.events.words import split_words
from vastream.tasks.events import posts
from vastream.tasks.events.compare import compare
from vastream.tasks.events.evolution import MAX_LANES, evolution
from vastream.tasks.events.keywords import keyword_graph
from vastream.tasks.events.listing import UNPLACED, Filter, chosen, events, regions
from vastream.tasks.events.posts import Search, all_posts, page_of_posts
from vastream.tasks.events.reasons import passed_over, remedy, verdicts
from vastream.tasks.history import results
from vastream.tasks.moments import locate, moment_at
from vastream.tasks.refine import replay
from vastream.tasks.status import status
from vastream.tasks.streams import open_stream

pytestmark = pytest.mark.slow


@pytest.fixture
def moment(news_home):
    return moment_at("news", status(open_stream("news")).edition, 1, news.LAST)


def compared(moment, changes, *span):
    version = replay(moment.stream, changes, *span)
    return compare("news", status(moment.stream).edition, 1, version).events


def test_the_regions_share_out_the_events(moment):
    everything = events(moment, Filter())["event_id"]
    shares = [events(moment, Filter(region=each))["event_id"] for each in regions(moment, Filter().period)]
    assert regions(moment, Filter().period)[-1] == UNPLACED
    assert sorted(pl.concat(shares)) == sorted(everything)


def test_a_box_may_cross_the_date_line(moment):
    placed = events(moment, Filter()).drop_nulls("lon")
    found = events(moment, Filter(region="10,-90,-90,90"))
    assert 0 < found.height < placed.height
    assert set(found["event_id"]) == set(placed.filter(~pl.col("lon").is_between(-90, 10))["event_id"])


def test_a_selected_event_outlasts_the_period_and_the_filter(moment):
    ended = events(moment, Filter()).filter(now=False)["event_id"][0]
    assert chosen(moment, Filter(period=1, words="nothingsuch"), ended)["event_id"] == ended


def test_an_event_is_drawn_with_the_one_that_it_split_from(moment):
    split = moment.table("flows", 12).filter(pl.col("source_id") != pl.col("target_id"), kind="split")
    lanes = list(evolution(moment, Filter(), split["target_id"][0]).lanes)
    assert abs(lanes.index(split["source_id"][0]) - lanes.index(split["target_id"][0])) == 1
    assert len(lanes) <= MAX_LANES


def test_placed_keywords_stay_where_they_are(moment):
    event = events(moment, Filter()).row(0, named=True)
    graph = keyword_graph(moment, event["event_id"], {event["keywords"][0]: (0.25, -2.0)})
    assert graph.nodes[event["keywords"][0]]["position"] == (0.25, -2.0)
    assert len({position for _, position in graph.nodes(data="position")}) == len(graph)


@pytest.mark.parametrize("stride", [50, 8_000])
def test_pages_hold_each_post_of_a_window_once(moment, monkeypatch, stride):
    monkeypatch.setattr(posts, "_STRIDE", stride)
    found, since = page_of_posts(moment, Search())
    while since:
        more, since = page_of_posts(moment, Search(), since)
        found = pl.concat([found, more])
    assert sorted(found["id"]) == sorted(news.posts().filter(pl.col("time") >= news.LAST)["id"])


def test_the_posts_behind_a_mark_are_those_that_were_counted(moment):
    event = events(moment, Filter()).row(0, named=True)
    assert all_posts(moment, Search(event["event_id"])).height == event["posts"]
    word, everything = event["keywords"][0], all_posts(moment, Search())
    holding = split_words(everything["text"]).filter(word=word)["row"].n_unique()
    assert all_posts(moment, Search(words=(word,))).height == holding > 0


def test_the_offered_setting_lets_a_word_past_the_stage_that_dropped_it(moment):
    word = moment.table("words").filter(stage="steady").sort("ratio")["word"][-1]
    (verdict,) = verdicts(moment, word)
    version = replay(moment.stream, {verdict.setting: remedy(verdict, moment)})
    assert results(moment.stream, version, "words", news.LAST).filter(word=word)["stage"].item() != "steady"


def test_words_offered_for_asking_are_in_no_event(moment):
    assert passed_over(moment)
    assert all(verdicts(moment, word)[0].event_id is None for word in passed_over(moment))


def test_settings_that_change_nothing_compare_as_the_same(moment):
    assert set(compared(moment, {"idle": "5m"})["outcome"]) == {"same"}


def test_a_stricter_version_loses_the_small_event_and_gains_none(moment):
    found = compared(moment, {"event.min_posts": 13}, news.LAST, news.LAST + timedelta(minutes=10))
    assert found.filter(outcome="gained").is_empty()
    assert any("zeppelin" in words for words in found.filter(outcome="lost")["old_keywords"])


def test_a_stream_at_rest_opens_on_its_last_window_with_activity():
    starts = [news.LAST + news.WINDOW * each for each in range(3)]
    timeline = pl.DataFrame({"start": starts, "activity": [3, 5, 0], "breadth": 1})
    assert [locate(timeline, None, arriving=each) for each in (False, True)] == [1, 2]
    assert locate(timeline, news.LAST - news.WINDOW, arriving=True) == 0


def test_sampling_alone_does_not_count_as_fewer_posts(moment):
    found = compared(moment, {"text.sample": 0.5}).drop_nulls(["old_posts", "new_posts"])
    assert found["new_posts"].sum() == pytest.approx(found["old_posts"].sum(), rel=0.25)


def test_an_unknown_source_and_an_empty_range_are_refused_with_what_there_is(moment):
    with pytest.raises(InputError, match=r'no source "nosuch". It has: hostile, simulated'):
        replay(moment.stream, {"text.sources": "nosuch"})
    with pytest.raises(InputError, match="runs from 2024-03-04 12:00 to 2024-03-04 13:39"):
        replay(moment.stream, {}, news.LAST + timedelta(days=1))
