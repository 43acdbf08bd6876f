import pytest

from vastream.tasks.streams import open_stream


@pytest.fixture
def events(run, posts):
    """Those of the saved stream `news`, which also met a bad record."""
    content = posts.read_bytes() + b'{"id": "cut'
    return run("events detect - --window 1m --save --stream news --format jsonl", stdin=content).rows


def states(run):
    return [each["state"] for each in run("streams versions news --format jsonl").rows]


def test_empty_home_says_how_to_make_a_stream(run, home):
    ran = run("streams list")
    assert (ran.code, ran.out) == (0, "")
    assert "--save" in ran.err
    assert not home.exists()


@pytest.mark.usefixtures("events")
def test_saved_stream_is_listed_with_its_counts_and_rejected_records(run, posts):
    count = posts.read_bytes().count(b"\n")
    (stream,) = run("streams list --format jsonl").rows
    assert (stream["stream"], stream["records"], stream["rejected"]) == ("news", count, 1)
    (rejected,) = run("streams rejected news --format jsonl").rows
    assert (rejected["line"], rejected["raw"]) == (count + 1, '{"id": "cut')


@pytest.mark.slow
def test_version_is_replayed_compared_promoted_rolled_back_and_discarded(run, events):
    assert run("streams replay news --set event.min_posts=1000").out == "2\n"
    replayed = run("streams versions news --format jsonl").rows[1]
    assert replayed["settings"] == ["window=1m", "event.min_posts=1000"]
    compared = run("events compare news 1 2 --format jsonl").rows
    assert {(each["outcome"], each["old_id"]) for each in compared} == {
        ("lost", each["event_id"]) for each in events
    }
    for line, code, after in [
        ("rollback news", 2, ["live", "ready"]),
        ("promote news 3", 2, ["live", "ready"]),
        ("promote news 2", 0, ["ready", "live"]),
        ("discard news 2", 2, ["ready", "live"]),
        ("rollback news", 0, ["live", "ready"]),
        ("discard news 2", 0, ["live", "discarded"]),
    ]:
        assert (run(f"streams {line}").code, states(run)) == (code, after), line
    assert run("events compare news 1 2").code == 2


@pytest.mark.usefixtures("events")
def test_replay_takes_a_range_and_refuses_an_empty_one(run):
    assert run("streams replay news --start 2030-01-01").code == 2
    assert run("streams replay news --end 2024-03-04T13:01+01:00").code == 0
    assert run("streams versions news --format jsonl").rows[1]["end"] == "2024-03-04T12:01:00Z"


def test_why_looks_where_a_word_was_most_posted_and_names_the_stage(run, events):
    event = max(events, key=lambda each: each["posts"])
    word = event["keywords"][0]
    (found,) = run("events why news --format jsonl", f"#{word.upper()}").rows
    assert (found["window_start"], found["event_id"]) == (event["window_start"], event["event_id"])
    early, stop = run("events why news --at 2024-03-04T12:00 --format jsonl", word, "the").rows
    assert (early["window_start"], early["event_id"]) == ("2024-03-04T12:00:00Z", None)
    assert (stop["stage"], stop["setting"], stop["try"]) == ("Stop words", "text.keep_words", "the")
    assert "is not read as a word" in run("events why news 123").out


def test_why_gives_the_score_that_fell_short(run, posts):
    word = run("events detect --window 1m --format jsonl", posts).rows[-1]["keywords"][0]
    run("events detect --window 1m --save --set burst.min_posts=1000", posts)
    (found,) = run("events why posts --format jsonl", word).rows
    assert found["setting"] == "burst.min_posts"
    assert f": {found['try']}, of 1000 needed" in found["reason"]


@pytest.mark.usefixtures("events")
def test_why_refuses_a_time_outside_the_stream_and_too_many_words(run):
    for flags in ("word --at 2024-03-04T12:02", "word --at 2020-01-01", "aa bb cc dd ee"):
        assert run(f"events why news {flags}").code == 2


@pytest.mark.usefixtures("events")
def test_a_stream_is_deleted_once_that_is_confirmed_and_nothing_works_on_it(run, home):
    assert run("streams delete news", stdin=b"n\n").code == 1
    with open_stream("news").archive.lock("worker", 0):
        refused = run("streams delete news --yes")
    assert (refused.code, "in use" in refused.err, states(run)) == (2, True, ["live"])
    assert run("streams delete news", stdin=b"y\n").code == 0
    assert list((home / "streams").iterdir()) == []
    assert 'no stream "news"' in run("streams delete news --yes").err


def test_readings_that_may_not_belong_to_a_stream_are_told_and_a_wrong_import_can_be_redone(run, tmp_path):
    for name, month in (("june", 6), ("july", 7)):
        rows = "".join(f"2024-0{month}-01 {hour:02}:00,{hour}\n" for hour in range(12))
        (tmp_path / f"{name}.csv").write_text("time,flow (cfs)\n" + rows)
    assert "new to the stream" not in run("rivers check june.csv --save").err
    assert 'The station "july" is new' in run("rivers check july.csv --save --stream june").err
    assert "vastream streams delete june" in run("rivers check june.csv --save --timezone=-07:00").err
    run("streams delete june --yes")
    assert "now has 12 readings" in run("rivers check june.csv --save --timezone=-07:00").err


@pytest.mark.usefixtures("events")
def test_name_or_range_that_is_nearly_right_gets_its_cure(run):
    cures = {
        ("events list News",): "Did you mean news?",
        ("events list news --start 2024-03-04 --end 2024-03-04",): "For one day, end at the next",
        ("events why news zzyzx",): "so this is the newest",
        ("table list",): '"news.records", ',
        ("sql", "SELECT * FROM news"): '"news.records", ',
        ("sql", "show tables;"): "vastream table list",
    }
    assert [words for words, cure in cures.items() if cure not in run(*words).err] == []


def test_many_thin_windows_are_pointed_out(run, posts):
    assert "longer --window" in run("events detect - --window 1s", stdin=posts.read_bytes()).err
    # A stream without events gets another hint.
    later = posts.read_bytes() + b"".join(
        b'{"id": "q%d", "time": "2024-03-05T%02d:%02d:00Z", "text": "hello"}\n' % (at, *divmod(at, 60))
        for at in range(120)
    )
    assert "A longer --window is quicker" in run("events detect - --window 1m", stdin=later).err
    assert "longer --window" not in run("events detect - --window 1m", stdin=posts.read_bytes()).err
