import polars as pl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from pipelines.events import prepare
from tests.events.runs import settings, stream
from vastream.engines.local import LocalEngine
from vastream.events.tokens import rows_holding, tokenise
from vastream.events.words import split_words


def read(texts, changes=None):
    """Each text's words, without stop words."""
    tokens = tokenise(stream([texts]), settings(changes).text)
    return [set(tokens.words.filter(row * tokens.telling > 0)) for row in tokens.matrix.toarray()]


def counted(posts, changes=None, partitions=1):
    return prepare(LocalEngine(partitions).dataset(posts), settings(changes))[1]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("FIRE Fire fire! (fire) ｆｉｒｅ 𝐟𝐢𝐫𝐞", "fire"),
        ("Séisme SEISME se\u0301isme", "seisme"),
        ("Straße STRASSE İzmir IZMIR Łódź", "strasse izmir lodz"),
        ("ΣΕΙΣΜΌΣ σεισμός ПОЖАР пожар", "σεισμοσ пожар"),
        ("زِلْزَال زلزال", "زلزال"),
        ("भूकंप 지진", "भूकंप 지진"),
        ("fire https://t.co/Ab1 www.news.com/a bit.ly/xyz (HTTP://A.B/c) smoke:http://a.b", "fire smoke"),
        ("@bbc .@cnn: fire @ann@mastodon.social bob@mail.org @cy.bsky.social", "fire"),
        ("#Flood #BostonMarathon #rain#storm", "flood bostonmarathon boston marathon rain storm"),
        ("fire🔥smoke 👨‍👩‍👧 🇫🇷 ❤️ 1️⃣", "fire smoke"),
        ("fire&amp;smoke &lt;3 caf&eacute; caf&#233; &amp;quot;ash&amp;quot;", "fire smoke cafe ash"),
        ("7.6 2013 10,000 mh17 x", "mh17"),
        ("fire\nsmoke\tash\u00a0soot\u3000heat\x00glow", "fire smoke ash soot heat glow"),
        ("Boston's l'incendie", "boston incendie"),
        ("RT @bbc: fire spre… https://t.co/x", "fire"),
        ("fire " + "z" * 41, "fire"),
        ("四川地震，Sichuan", "四川 川地 地震 sichuan"),
        ("東京で地震です。ミサイル ﾐｻｲﾙ", "東京 地震 ミサイル"),
    ],
)
def test_text_is_read_as_its_words(text, words):
    assert read([text]) == [set(words.split())]


def test_thai_word_is_found_inside_a_sentence():
    word, sentence = read(["แผ่นดินไหว", "เกิดแผ่นดินไหวที่เชียงราย"])
    assert set() < word < sentence


@pytest.mark.parametrize(
    "text",
    [
        "the and of it's don't RT via",
        "el que por una más",
        "não uma com são",
        "le les des est à été",
        "der und ist nicht für",
        "che della sono più",
        "het een niet",
        "yang ini dari",
        "bir ve için",
        "что это не на",
        "في من على",
        "है और के",
    ],
)
def test_stop_words_of_the_main_languages_are_ignored(text):
    assert read([text]) == [set()]


def test_stop_words_can_be_added_and_taken_back():
    changes = {"text.stop_words": "Séisme,#Lima", "text.keep_words": "WHO"}
    assert read(["who seisme lima peru"], changes) == [{"who", "peru"}]


@pytest.mark.parametrize("texts", [[None], [""], [" ", None, "🔥", "https://t.co/x", "&amp;"]])
def test_texts_without_words_are_counted_and_give_none(texts):
    assert read(texts) == [set()] * len(texts)
    assert counted(stream([texts]), partitions=7).posts == len(texts)


def test_only_the_opening_of_a_long_text_is_read():
    assert read(["fire " * 500 + "smoke"]) == [{"fire"}]


@given(st.lists(st.none() | st.text() | st.text("aZ é#@&;.…/:東ก\n"), min_size=1, max_size=6))
def test_post_has_the_words_of_its_own_text_whatever_stands_beside_it(texts):
    assert read(texts) == [read([text])[0] for text in texts]


@given(st.text("aBcÉßİıΣςЖ1 #'東京ア"))
def test_word_reads_as_itself(text):
    words = split_words(pl.Series([text]))["word"]
    assert split_words(words).sort("row")["word"].to_list() == words.to_list()


@given(st.lists(st.none() | st.text("aBÉß™ⓐ\u200b #@&;…/東京\n"), min_size=1, max_size=6))
@example(["fi\u200bre", "ⓕⓘⓡⓔ", "fire smoke", "smoke " * 200 + "fire"])
def test_a_search_finds_the_posts_in_which_detection_read_the_words(texts):
    held = read(texts)
    for words in filter(None, held):
        holding = [row for row, each in enumerate(held) if words <= each]
        assert rows_holding(pl.Series(texts, dtype=pl.String), sorted(words)).tolist() == holding


@pytest.mark.parametrize("partitions", [1, 2, 7])
def test_reposts_and_copies_are_one_original(partitions):
    text = "Bridge collapses in the storm"
    copies = [text, f"RT @bbc: {text}", f"{text.upper()}!! 😱 https://t.co/a 42", "storm: #bridge collapses"]
    found = counted(stream([[*copies, "Bridge reopens"]]), partitions=partitions)
    assert (found.posts, found.originals) == (5, 2)
    assert found.words.filter(word="bridge").select("posts", "originals").row(0) == (5, 2)


def test_sample_takes_its_share_and_sources_take_their_own():
    posts = stream([["fire"] * 2_000], source=pl.when(pl.int_range(pl.len()) < 7).then(pl.lit("a")))
    sampled = {counted(posts, {"text.sample": 0.25}, partitions).posts for partitions in (1, 7)}
    assert len(sampled) == 1
    assert 420 < sampled.pop() < 580
    assert counted(posts, {"text.sources": "a,b"}).posts == 7
