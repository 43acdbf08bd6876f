"""When episodes begin and end, and that previews agree with the watch."""

from datetime import timedelta
from itertools import pairwise
from urllib.parse import parse_qs, urlsplit

import polars as pl
import pytest

from tests.alerts.staging import HOUR, START, Gauges, add_rule, deliver, look
from tests.online.asking import stored
from tests.tables.stored import append
from vastream.core.config import home
from vastream.core.errors import InputError
from vastream.sql.continuous.flow import Options
from vastream.tables.table import open_table
from vastream.tasks.alerts import looks, outbox, rules, running, watch
from vastream.tasks.alerts.episodes import episodes, news, undelivered
from vastream.tasks.alerts.preview import preview
from vastream.tasks.feeds import listing as feeds
from vastream.tasks.history import results, windows
from vastream.tasks.standing import queries
from vastream.tasks.streams import create_stream, delete_stream, open_stream


def spans():
    """Each episode's subject, and the hours at which it began and ended."""
    return sorted(
        (it.subject, (it.began - START) / HOUR, it.ended and (it.ended - START) / HOUR) for it in episodes()
    )


def test_flapping_station_is_one_episode_until_it_has_been_calm(gauges, hook):
    add_rule(channels="desk", calm="3h")
    gauges.play("", "a", "", "", "a", "", "", "", "a")
    deliver()
    assert spans() == [("a", 1, 5), ("a", 8, None)]
    assert [each["state"] for each in hook.taken] == ["firing", "resolved", "firing"]
    assert hook.taken[0]["episodes"][0]["id"] == hook.taken[1]["episodes"][0]["id"]


def test_fault_does_not_hide_a_flood_at_the_same_station(gauges):
    add_rule()
    gauges.window("a", status="faulty")
    gauges.play("a")
    assert [(it.subject, it.title) for it in episodes()] == [("a", "a: flood"), ("a", "a: faulty")]


def test_gap_in_the_records_ends_no_episode(gauges):
    add_rule()
    gauges.play("a")
    gauges.next += 100 * HOUR
    gauges.play("a")
    assert spans() == [("a", 0, None)]


def test_new_rule_starts_at_the_newest_window(gauges):
    gauges.play("a", "b")
    add_rule()
    look()
    assert spans() == [("b", 1, None)]


def test_stream_that_is_made_again_is_read_from_its_beginning(gauges):
    rule = add_rule(calm="0s")
    gauges.play("", "", "a")
    delete_stream("gauges")
    running.look(rule)
    assert 'there is no stream "gauges"' in running.trouble_of(rule)
    Gauges().window("b")
    running.look(rule)
    assert ([it.subject for it in episodes() if not it.ended], running.trouble_of(rule)) == (["b"], "")


def test_episodes_of_one_look_share_a_notice_and_few_ended_ones_are_kept(gauges, hook, monkeypatch):
    monkeypatch.setattr(watch, "KEPT_ENDED", 10)
    add_rule(channels="desk", calm="0s")
    gauges.play(many := [f"s{n}" for n in range(1_000)], "")
    deliver()
    assert (hook.subjects(), hook.subjects("resolved"), len(episodes())) == ([many], [many], 10)


@pytest.mark.parametrize("dying", ["post", "put"])
def test_death_within_a_step_neither_loses_nor_repeats(gauges, hook, monkeypatch, dying):
    add_rule(channels="desk")
    gauges.window("a")

    def die(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr({"post": outbox, "put": watch._SUBJECTS}[dying], dying, die)
        with pytest.raises(KeyboardInterrupt):
            look()
    assert (episodes(), undelivered()) == ([], 0)
    look(), look()
    assert (len(episodes()), undelivered()) == (1, 1)


def test_resolved_by_hand_stays_so_until_it_has_cleared(gauges, hook):
    add_rule(channels="desk", calm="1h")
    gauges.play("a")
    [first], before = episodes(), news()
    watch.acknowledge([first.id], "ana"), watch.acknowledge([first.id], "bo")
    assert (episodes()[0].acknowledged_by, news() != before) == ("ana", True)
    watch.resolve([first.id], "bo"), watch.resolve([first.id], "cy")
    gauges.play("a", "a")
    assert [(it.state, it.resolved_by) for it in episodes()] == [("resolved", "bo")]
    gauges.play("", "a")
    deliver()
    assert [each["state"] for each in hook.taken] == ["firing", "resolved", "firing"]


def test_muted_rule_records_and_sends_nothing(gauges, hook):
    add_rule(channels="desk", calm="0s")
    rules.mute("floods", "1h")
    gauges.play("a")
    rules.mute("floods", "0s")
    gauges.play("b")
    deliver()
    assert (len(episodes()), hook.subjects(), hook.subjects("resolved")) == (2, [["b"]], [])


def test_removed_rule_resolves_its_episodes_and_leaves_nothing_to_its_namesake(gauges, hook):
    old = add_rule(channels="desk", tell_resolved=False)
    gauges.play("a")
    rules.remove("floods", "ana")
    assert ([it.resolved_by for it in episodes()], undelivered(), watch.step(old)) == (["ana"], 1, False)
    add_rule()
    look()
    assert [it.state for it in episodes()] == ["firing", "resolved"]


def replayed(name, table, **fields):
    """The preview over a stored stream, and the episodes of a rule that sees its windows come one by one."""
    source = open_stream(name)
    version, window = source.live(), source.settings().window
    copy = create_stream("copy", source.pipeline.name, {"window": window}, source.given())
    rule = add_rule(source="copy", **fields)
    for each in windows(source, version):
        copy.archive.put_results(
            1, each.start, {table: results(source, version, table, each.start, each.end)}
        )
        look()
    found, seen = preview(rule.but(source=name)), episodes()
    assert (found.episodes, found.notices) == (len(seen), len({it.began for it in seen}))
    assert [(it.match.subject, it.time) for it in found.latest] == [(it.subject, it.began) for it in seen[:5]]
    return seen


@pytest.mark.slow
def test_preview_of_events_agrees_with_the_watch_and_quotes_no_post(news_home):
    seen = replayed("news", "events", kind="events")
    posts = results(open_stream("news"), 1, "events")["headline"]
    assert len(seen) > 3
    assert not any(post in each.model_dump_json() for each in seen for post in posts)
    assert parse_qs(urlsplit(seen[0].link).query)["event"] == [seen[0].subject]

    def count(**only):
        return preview(rules.draft({"kind": "events", "source": "news", **only})).episodes

    assert (count(words="zeppel"), count(region="Mongolia"), count(least_posts=10**6)) == (1, 0, 0)
    assert 0 < count(region="-180,-90,180,90") < len(seen)


@pytest.mark.slow
def test_preview_of_stations_agrees_with_the_watch(basin_home):
    seen = replayed("basin", "statuses", statuses="flood,faulty", calm="2h")
    assert {each.title.rpartition(": ")[2] for each in seen} == {"flood", "faulty"}
    station = open_stream("basin").given()["stations"].filter(station=seen[0].subject).row(0, named=True)
    lasso = [
        each
        for x, y in [(-1, -1), (1, -1), (0, 1)]
        for each in (station["lon"] + x / 1e4, station["lat"] + y / 1e4)
    ]
    for only in ({"station": seen[0].subject}, {"words": seen[0].subject}, {"lasso": lasso}):
        found = preview(rules.draft({"kind": "stations", "source": "basin", **only}))
        assert {each.match.subject for each in found.latest} == {seen[0].subject}


@pytest.mark.parametrize(("calm", "expected"), [("0s", 3), ("30m", 2)])
def test_preview_of_a_silent_feed_agrees_with_the_watch(monkeypatch, calm, expected):
    feeds.add(feed := feeds.draft("http", {}, name="door", pipeline="events").but(added=START))
    clock, received = START, []
    for module in (looks, rules):
        monkeypatch.setattr(module, "now", lambda: clock)
    rule = add_rule(kind="feed", source="door", silence="15m", calm=calm)
    for minute in range(0, 200, 5):
        clock = START + timedelta(minutes=minute)
        if minute in (0, 10, 50, 80, 90, 100, 110, 120, 130):
            received.append(clock)
            silences = tuple(pairwise(received))
            progress = feeds.Progress(added=START, received=clock, silences=silences)
            feed.open().archive.write(feed.key, progress.model_dump_json())
        look()
    assert [it.time for it in preview(rule).latest] == [it.began for it in episodes()]
    assert (len(episodes()), episodes()[0].ended, episodes()[-1].began) == (
        expected,
        None,
        START + 25 / 60 * HOUR,
    )


@pytest.mark.slow
def test_each_row_of_a_standing_query_is_an_episode(monkeypatch):
    def rows(*some):
        return pl.DataFrame(some, ["k", "text", "x"], orient="row").to_arrow(
            compat_level=pl.CompatLevel.oldest()
        )

    stored(folder := home() / "tables" / "t", rows(("a", "a post", 9), ("b", "a post", 1)))
    queries.add("high", "SELECT k, text, sum(x) AS total FROM t GROUP BY 1, 2 HAVING sum(x) > 5", Options())
    rule = add_rule(kind="query", source="high", calm="0s")
    assert preview(rule).said.startswith("It would fire for 1 row now. A standing query keeps no earlier")
    look()
    append(open_table(folder), rows(("a", "a post", -9), ("b", "a post", 6)))
    queries.catch_up("high")
    look()
    assert [(it.title, it.state) for it in episodes()] == [
        ("k b, total 7", "firing"),
        ("k a, total 9", "resolved"),
    ]
    for keys, said in {"text": "may be deleted", "totl": "Did you mean total"}.items():
        with pytest.raises(InputError, match=said):
            add_rule("other", kind="query", source="high", keys=keys)
    monkeypatch.setattr(looks, "MAX_ROWS", 0)
    running.look(rule)
    assert "Narrow it" in running.trouble_of(rule)


def test_replaced_rule_keeps_its_place_its_episodes_and_its_mute(gauges):
    add_rule(calm="1h")
    gauges.play("ab")
    until = rules.mute("floods", "1h").muted_until
    gauges.window("a")
    gauges.window("a")
    narrower = rules.draft(
        {"name": "floods", "kind": "stations", "source": "gauges", "words": "b", "calm": "1h"}
    )
    with pytest.raises(InputError, match="already"):
        rules.add(narrower, "bo")
    rules.add(narrower, "bo", replace=True)
    assert spans() == [("a", 0, None), ("b", 0, None)]
    gauges.play("ab")
    assert spans() == [("a", 0, 1), ("b", 0, 1), ("b", 3, None)]
    assert [(it.author, it.muted_until) for it in rules.RULES.all()] == [("bo", until)]


def test_rule_replaced_by_one_on_another_source_resolves_its_episodes(gauges):
    add_rule()
    gauges.play("a")
    create_stream("others", "rivers")
    rules.add(rules.draft({"name": "floods", "kind": "stations", "source": "others"}), "bo", replace=True)
    assert [it.resolved_by for it in episodes()] == ["bo"]


def test_one_check_looks_and_delivers_and_names_what_fails(gauges, hook):
    add_rule(channels="desk")
    gauges.window("a")
    gauges.window("a", "b")
    hook.faults.append((500, {}))
    [failing] = running.check()
    assert ('"desk" has 1 notice waiting' in failing, "500" in failing) == (True, True)
    assert (running.check(), hook.subjects()) == ([], [["a", "b"]])
    delete_stream("gauges")
    assert ['"floods" cannot look' in each for each in running.check()] == [True]


def test_preview_warns_of_records_that_come_too_late_for_any_rule(gauges):
    gauges.window("a")
    rule, cursor = add_rule(), gauges.stream.cursor()
    for late, is_warned in ((0, False), (40, True)):
        gauges.stream.archive.write("cursor", cursor.but(records=100, late=late).model_dump_json())
        assert ("came late" in preview(rule).said) == is_warned
    assert "40% of the stream's records" in preview(rule).said
