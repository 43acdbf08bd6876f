"""Turn posts into clues to where their event is. Clues add up, over posts and over windows.

| clue | counts the posts that |
|---|---|
| `posts` | were read |
| `cell:51.0,-114.1` | carry coordinates in that tenth of a degree |
| `lower:nice` | hold the name in lower case |
| `plain:nice` | hold it where case tells nothing: first in a sentence, in a hashtag, in a caseless script |
| `proper:nice` | hold it with a capital inside a sentence |
| `located:nice` | hold it, not in lower case, after a word such as "in" |
"""

from functools import cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from vastream.events.places.gazetteer import Gazetteer, Hashes, Rows, load_gazetteer
from vastream.events.places.spelling import WORD, fold

CLUES = pl.Schema({"event": pl.Int64(), "clue": pl.String(), "weight": pl.Float64()})
USAGES = ("lower", "plain", "proper", "located")
LOWER, PLAIN, PROPER, LOCATED = range(len(USAGES))

LONGEST_TEXT = 1000  # characters read of each post
_LONGEST_TAG = 40
_SURE_AFFIX = 6  # letters; a shorter name is often in a hashtag by chance
_TOKEN = rf"https?://\S+|@\w+|&\w+;|[.!?:,#]|{WORD}"
# "In", "at" and "near" in the main languages that put them before the name.
_LOCATIVES = "in at near en em na à nel nella sa di ở w v ve i в во у под около біля في در σε στη στην στο"


def gather_clues(posts: pl.DataFrame) -> pl.DataFrame:
    """From `event`, `text`, `lat` and `lon` to `event`, `clue` and `weight`, sorted.

    >>> posts = pl.DataFrame({"event": [1], "text": ["Calgary"], "lat": [51.04], "lon": [-114.07]})
    >>> gather_clues(posts).rows()
    [(1, 'cell:51.0,-114.1', 1.0), (1, 'plain:calgary', 1.0), (1, 'posts', 1.0)]
    """
    if posts.is_empty():
        return CLUES.to_frame()
    lat, lon = pl.col("lat").cast(pl.Float64), pl.col("lon").cast(pl.Float64)
    # Devices without a fix report 0, 0.
    on_earth = lat.is_between(-90, 90) & lon.is_between(-180, 180) & ((lat != 0) | (lon != 0))
    cell = pl.format("cell:{},{}", lat.round(1), lon.round(1))
    clues = [
        posts.lazy().select("event", clue=pl.lit("posts")),
        posts.lazy().filter(on_earth).select("event", clue=cell),
        _mentions(posts, load_gazetteer()).lazy(),
    ]
    counts = pl.concat(clues).group_by("event", "clue").agg(weight=pl.len().cast(pl.Float64))
    return counts.sort("event", "clue").collect(engine="in-memory")


def _mentions(posts: pl.DataFrame, gazetteer: Gazetteer) -> pl.DataFrame:
    """One clue for each name in each post: its most telling use there."""
    # The full stop keeps a name from running on from the post before.
    texts = ". " + posts["text"].cast(pl.String).fill_null("").str.head(LONGEST_TEXT)
    events = posts["event"].to_numpy()
    tokens = texts.str.extract_all(_TOKEN)
    post_of = np.repeat(np.arange(posts.height), tokens.list.len().to_numpy())
    words, usage = _read(tokens.explode())
    starts, names = gazetteer.scan(words)
    tag_posts, tag_names = _in_hashtags(texts, events, _pair(events[post_of], words), gazetteer)

    post, name = np.r_[post_of[starts], tag_posts], np.r_[names, tag_names]
    usage = np.r_[usage[starts], np.full(len(tag_names), PLAIN)]
    best_first = np.argsort(-usage)
    kept = best_first[np.unique((post << 32 | name)[best_first], return_index=True)[1]]
    clue = pl.Series(USAGES).gather(usage[kept]) + ":" + gazetteer.spell(name[kept])
    return pl.DataFrame({"event": posts["event"].gather(post[kept]), "clue": clue})


def _read(tokens: pl.Series) -> tuple[Hashes, Rows]:
    """Each token's folded hash, and how a name that starts with it is being used."""
    distinct, back = _distinct(tokens)
    token = pl.col("token")
    traits = distinct.to_frame("token").select(
        word=fold(token).hash(),
        lower=token.str.contains(r"^\p{Ll}"),
        capital=token.str.contains(r"^\p{Lu}"),
        tag=token == "#",
        comma=token == ",",
    )
    word, lower, capital, tag, comma = (column.to_numpy() for column in traits)
    locative = np.isin(word, _locatives())[back]
    after_tag = np.roll(tag[back], 1)
    after_locative = np.roll(locative, 1) | (after_tag & np.roll(locative, 2))
    in_sentence = np.roll((lower | comma)[back], 1)
    usage = np.select(
        [lower[back] & ~after_tag, after_locative, capital[back] & in_sentence],
        [LOWER, LOCATED, PROPER],
        PLAIN,
    )
    return word[back], usage


def _in_hashtags(
    texts: pl.Series, events: NDArray[np.int64], event_words: Hashes, gazetteer: Gazetteer
) -> tuple[Rows, Rows]:
    """Posts and the longest names that open or close their hashtags, as in #parisattack.

    A short name counts only if the rest of the tag is a word that the event's posts use.
    """
    tags = texts.str.extract_all(rf"#[\p{{Latin}}\p{{Cyrillic}}]{{5,{_LONGEST_TAG}}}")
    post_of = np.repeat(np.arange(len(texts)), tags.list.len().to_numpy())
    if not len(post_of):
        return post_of, post_of
    distinct, back = _distinct(tags.filter(tags.list.len() > 0).explode())
    tag, cut = pl.col("tag"), pl.col("cut")
    cuts = (
        distinct.to_frame("tag")
        .lazy()
        .select(fold(tag.str.slice(1)), row=pl.int_range(pl.len()))
        .with_columns(cut=pl.int_ranges(3, tag.str.len_chars() + 1))
        .explode("cut")
        .drop_nulls()
        .select(
            "row",
            "cut",
            head=tag.str.head(cut).hash(),
            after=tag.str.slice(cut).hash(),
            tail=tag.str.tail(cut).hash(),
            before=tag.str.head(-cut).hash(),
        )
        .collect(engine="in-memory")
    )
    row, letters, head, after, tail, before = (column.to_numpy() for column in cuts)
    event_words = np.sort(event_words)
    found_posts, found_names = [], []
    for affix, rest in (head, after), (tail, before):
        names = gazetteer.find(affix)
        longest = np.full(len(distinct), -1)
        np.maximum.at(longest, row[names >= 0], np.flatnonzero(names >= 0))
        post, at = post_of[longest[back] >= 0], longest[back][longest[back] >= 0]
        rests = _pair(events[post], rest[at])
        rest_is_word = event_words[np.searchsorted(event_words[:-1], rests)] == rests
        sure = (letters[at] >= _SURE_AFFIX) | rest_is_word
        found_posts.append(post[sure])
        found_names.append(names[at[sure]])
    return np.concatenate(found_posts), np.concatenate(found_names)


def _pair(events: NDArray[np.int64], words: Hashes) -> Hashes:
    return words + events.astype(np.uint64)


def _distinct(strings: pl.Series) -> tuple[pl.Series, Rows]:
    """The distinct strings, and where each of the given ones is among them."""
    hashes = strings.hash().to_numpy()
    distinct, back = np.unique(hashes, return_inverse=True)
    examples = np.empty(len(distinct), np.intp)
    examples[back] = np.arange(len(back))
    return strings.gather(examples), back


@cache
def _locatives() -> Hashes:
    return pl.select(fold(pl.lit(pl.Series(_LOCATIVES.split()))).hash()).to_series().to_numpy()
