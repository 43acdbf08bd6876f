import pytest

from tests.events.runs import FLOOD, QUAKE, STRIKE, Writer, detect, settings, stream
from vastream.events.explain import STAGES, as_words, why

CHANGES = {"text.stop_words": "muted", "burst.min_score": 6}
FILLER = "zebra yak wombat vole urchin tapir stoat rhino quail puffin otter newt mole lemur koala"
# Each word, the stage that drops it, and the setting that is named.
DROPPED = [
    ("2024", "not_a_word", None),
    ("@bbc", "not_a_word", None),
    ("the", "stop", "text.keep_words"),
    ("because", "stop", "text.keep_words"),
    ("muted", "stop", "text.stop_words"),
    ("unicorn", "absent", None),
    ("lonely", "absent", None),
    ("viral", "copies", "burst.min_posts"),
    ("twice", "rare", "burst.min_posts"),
    ("coffee", "steady", "burst.min_ratio"),
    ("drizzle", "weak", "burst.min_score"),
    ("hermit", "unlinked", "graph.min_lift"),
    ("voucher", "rejected", "event.min_variety"),
    ("earthquake", "event", None),
]


@pytest.fixture(scope="module")
def posts():
    write = Writer()

    def saying(words, count):
        return [f"{words} {rest}" for rest in write.chatter(count, 5)]

    usual = write.chatter(300) + saying("coffee", 20) + saying("drizzle", 1)
    now = [
        *write.chatter(300),
        *write.about(QUAKE, 40),
        *saying("the muted", 9) + saying("lonely", 1) + saying("viral", 1) * 9 + saying("twice", 2),
        *saying("coffee", 22) + saying("drizzle", 6) + saying("hermit", 12),
        *(f"claim free voucher prize jackpot lottery {word}" for word in FILLER.split()),
    ]
    return stream([usual, now])


def explainer(posts, changes):
    run = detect(posts, changes)
    return lambda word: why(word, run["words"].filter(at=1), run["checks"].filter(at=1), settings(changes))


@pytest.fixture(scope="module")
def explain(posts):
    return explainer(posts, CHANGES)


@pytest.mark.parametrize(("word", "stage", "setting"), DROPPED)
def test_dropped_word_is_blamed_on_its_stage_and_setting(explain, word, stage, setting):
    verdict = explain(word)
    assert (verdict.stage, verdict.setting) == (STAGES[stage], setting)
    assert (verdict.event_id is not None) == (stage == "event")
    failed = [check.setting for check in verdict.checks if not check.passed]
    assert failed[:1] == ([setting] if stage in ("copies", "rare", "steady", "weak", "rejected") else [])


def test_named_setting_lets_the_word_through(posts, explain):
    assert explainer(posts, {**CHANGES, explain("voucher").setting: 0})("voucher").stage == STAGES["event"]


def test_word_that_stronger_ones_keep_out_of_the_graph_is_crowded(posts):
    assert explainer(posts, {"burst.max_words": 10})("hermit").stage == STAGES["crowded"]


def test_lesser_word_of_an_event_is_minor():
    write, subject = Writer(), f"{QUAKE} {STRIKE} {FLOOD}"
    explain = explainer(stream([write.chatter(300), write.chatter(300) + write.about(subject, 60, 9)]), {})
    verdicts = [explain(word) for word in subject.split()]
    assert [sum(each.stage == STAGES[stage] for each in verdicts) for stage in ("event", "minor")] == [20, 10]
    assert len({each.event_id for each in verdicts}) == 1


def test_word_of_a_cluster_with_too_few_posts_is_scattered():
    write = Writer()
    now = [*write.chatter(300), "zebra yak wombat", "zebra yak otter"]
    explain = explainer(stream([write.chatter(300), now]), {"burst.min_posts": 2})
    assert explain("zebra").stage == STAGES["scattered"]


def test_what_a_person_types_is_read_as_posts_are(explain):
    assert [explain(word).stage for word in as_words("#EARTHQUAKE! https://t.co/x")] == [STAGES["event"]]
