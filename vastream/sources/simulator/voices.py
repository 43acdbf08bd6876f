"""What is said and by whom: the posts of a story, of everyday chatter and of a spam campaign."""

from dataclasses import dataclass
from functools import cache, lru_cache
from string import Template

import numpy as np
import polars as pl

from vastream.sources.simulator.grammar import Grammar, material
from vastream.sources.simulator.stories import Story, Strand, generator

LONGEST_CAMPAIGN = 4  # beats


@dataclass(frozen=True)
class Campaign:
    """One text, pasted or reposted over and over. `pattern` is a rule that may vary a detail of it."""

    pattern: str
    share: float  # of all posts
    most: int  # posts a beat


def campaigns_during(beat: int, seed: int) -> list[Campaign]:
    campaigns = []
    for born in range(beat - LONGEST_CAMPAIGN + 1, beat + 1):
        rng = generator(seed, "campaign", born)
        if rng.random() < 0.35 and beat < born + rng.integers(1, LONGEST_CAMPAIGN + 1):
            # The material writes <rule> for a detail that changes from one copy to the next.
            pattern = _everyday().expand("campaign", 1, rng)[0].translate(str.maketrans("<>", "{}"))
            campaigns.append(Campaign(pattern, rng.uniform(0.025, 0.06), int(rng.integers(400, 4000))))
    return campaigns


def spam_posts(campaign: Campaign, count: int, rng: np.random.Generator) -> pl.DataFrame:
    texts = _grammar({"post": campaign.pattern}).expand("post", count, rng)
    return pl.DataFrame({"text": texts, "author": _everyday().expand("handle", count, rng)})


def chatter_posts(hour: int, count: int, rng: np.random.Generator) -> pl.DataFrame:
    mood = ("night", "morning", "afternoon", "evening")[(hour + 1) % 24 // 6]
    texts = _everyday().expand(f"{mood}_post", count, rng).str.replace_all(r" a ([aeio])", " an $1")
    posts = pl.DataFrame({"text": texts, "author": _everyday().expand("handle", count, rng)})
    casual = pl.Series(rng.random(count) < 0.25)
    posts = posts.with_columns(text=pl.when(casual).then(pl.col("text").str.to_lowercase()).otherwise("text"))
    return _with_reposts(posts, 0.08, 1.5, rng)


def story_posts(story: Story, count: int, rng: np.random.Generator) -> pl.DataFrame:
    """In the order of posting, with coordinates on a few of those that are no reposts."""
    grammar = _story_grammar(story.strands)
    posts = pl.DataFrame(
        {"text": grammar.expand("post", count, rng), "author": grammar.expand("handle", count, rng)}
    )
    posts = _with_reposts(posts, 0.28, 3, rng)
    if not (city := story.strands[0].city):
        return posts
    spread = np.where(rng.random((count, 1)) < 0.08, 12, 0.04)  # degrees: some write from far away
    lat, lon = (rng.normal(size=(count, 2)) * spread + (city.lat, city.lon)).T
    located = pl.lit(pl.Series(rng.random(count) < 0.1)) & ~pl.col("text").str.starts_with("RT @")
    return posts.with_columns(
        lat=pl.when(located).then(pl.Series(lat.clip(-85, 85).round(4))),
        lon=pl.when(located).then(pl.Series(((lon + 180) % 360 - 180).round(4))),
    )


def describe(story: Story) -> tuple[str, list[str]]:
    """A story's title and keywords."""
    wordings = [_wording(strand) for strand in story.strands]
    keywords = [word for w in wordings for word in f"{w['keywords']} {w['tag']}".lower().split()]
    return "; ".join(wording["title"] for wording in wordings), list(dict.fromkeys(keywords))


def _with_reposts(posts: pl.DataFrame, share: float, skew: float, rng: np.random.Generator) -> pl.DataFrame:
    """Turns some posts into reposts of earlier ones; the higher `skew`, the more of the same few."""
    is_repost = rng.random(posts.height) < share
    is_repost[:1] = False
    earlier = (np.cumsum(~is_repost) * rng.random(posts.height) ** skew).astype(np.int64)
    reposts = np.flatnonzero(is_repost)
    originals = posts[np.flatnonzero(~is_repost)[earlier[reposts]]]
    copies = "RT @" + originals["author"] + ": " + originals["text"]
    return posts.with_columns(posts["text"].scatter(reposts, copies))


def _grammar(rules: dict[str, str]) -> Grammar:
    shared = material("posts")
    return Grammar(shared["any"] | shared["ranked"] | rules, ranked=shared["ranked"])


@cache
def _everyday() -> Grammar:
    shared, chatter = material("posts"), material("chatter")
    ranked = shared["ranked"] | chatter["ranked"]
    return Grammar(shared["any"] | chatter["sentences"] | chatter["spam"] | ranked, ranked=ranked)


@lru_cache(maxsize=64)
def _wording(strand: Strand) -> dict[str, str]:
    """The rules of a strand's kind, with its city and its `facts`, which are drawn once, filled in."""
    kind, rng = material("kinds")[strand.kind], np.random.default_rng(strand.seed)
    facts = {"city": strand.city.name, "City": strand.city.hashtag} if strand.city else {}
    for name, rule in (kind.get("facts", {}) | {"tag": kind["tag"]}).items():
        facts[name] = _grammar({"fact": Template(rule).substitute(facts)}).expand("fact", 1, rng)[0]
    rules = {name: kind[name] for name in ("title", "keywords", "news", "witness", "emoji")}
    if strand.city and strand.city.language in kind:
        rules["local"] = kind[strand.city.language]
    wording = {name: Template(rule).substitute(facts) for name, rule in rules.items()}
    return wording | {"tag": facts["tag"]}


@lru_cache(maxsize=32)
def _story_grammar(strands: tuple[Strand, ...]) -> Grammar:
    frames, city = material("posts"), strands[0].city
    wordings = [_wording(strand) for strand in strands]
    rules = frames["one_strand" if len(strands) == 1 else "two_strands"] | frames["story"]
    for number, wording in enumerate(wordings, 1):
        rules |= {f"{name}{number}": rule for name, rule in wording.items()}
    rules["reaction"] = "{" + material("kinds")[strands[0].kind]["tone"] + "}"
    if city and all("local" in wording for wording in wordings):
        rules["aside"] = "{aside_" + city.language + "}"
        rules["post"] = "{english}|{english}|{english}|{foreign}"
    else:
        del rules["foreign"]
        rules["post"] = "{english}"
    return _grammar(rules)
