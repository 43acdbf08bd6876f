"""A window's findings as the tables of `vastream.events.results`."""

import polars as pl

from vastream.core.pipeline import Tables
from vastream.events import results
from vastream.events.explain import early_stage
from vastream.events.findings import Findings
from vastream.events.precedents import most_similar
from vastream.events.settings import EventSettings

MAX_PAIRS = 2_000
_SHOWN_KEYWORDS = 10


def report(found: Findings, precedents: pl.DataFrame, settings: EventSettings) -> Tables:
    ids = pl.DataFrame(
        [(event.topic, event.story.id) for event in found.outcome.events],
        {"topic": pl.Int64, "event_id": pl.String},
        orient="row",
    )
    members = found.members.group_by("topic").agg(post_ids="id")
    typical = ids.join(found.typical, on="topic", maintain_order="left_right")
    tables = {
        "summary": _summary(found),
        "events": _events(found, typical, precedents),
        "members": ids.join(members, on="topic", maintain_order="left"),
        "typical": typical,
        "keywords": found.keywords,
        "words": _words(found, settings),
        "pairs": _pairs(found),
        "pair_bins": _pair_bins(found.pairs),
        "checks": _checks(found),
        "flows": _flows(found),
    }
    return {name: _conformed(tables[name], schema) for name, schema in results.RESULTS.items()}


def _conformed(table: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    return pl.DataFrame([table[name] for name in schema], schema)


def _summary(found: Findings) -> pl.DataFrame:
    counts = {
        "posts": found.posts,
        "originals": found.vocabulary.originals,
        "words": found.words.height,
        "bursting": found.words["bursting"].sum(),
        "pairs": found.pairs.height,
        "links": found.pairs["linked"].sum(),
        "candidates": sum(each.candidate.now.size > 0 for each in found.judged),
        "events": len(found.outcome.events),
        "posts_in_events": sum(event.story.posts for event in found.outcome.events),
    }
    return pl.DataFrame(counts)


def _events(found: Findings, typical: pl.DataFrame, precedents: pl.DataFrame) -> pl.DataFrame:
    headlines = dict(typical.unique("event_id", keep="first").select("event_id", "text").iter_rows())
    similar = most_similar(found.keywords, precedents).rows_by_key("event_id", named=True, unique=True)
    divergences = found.vocabulary.table["score"].to_numpy()
    rows = []
    for event in found.outcome.events:
        story, now, at = event.story, event.judged.candidate.now, event.judged.keywords[:_SHOWN_KEYWORDS]
        row = {
            "event_id": story.id,
            "keywords": found.vocabulary.spell(at),
            "headline": headlines[story.id],
            "posts": story.posts,
            "originals": int(now.size),
            # Each keyword's divergence, by the event's share in that word.
            "score": round(float((divergences[at] * now.counts[at] / found.vocabulary.seen[at]).sum()), 2),
            "change": event.change,
            "born": story.born,
        }
        rows.append(row | (story.place or {}) | similar.get(story.id, {}))
    return pl.DataFrame(rows, results.EVENTS).sort("score", "event_id", descending=[True, False])


def _words(found: Findings, settings: EventSettings) -> pl.DataFrame:
    """Each word's stage is the last that it reached; later entries overwrite earlier ones."""
    late: dict[int, tuple[str, int | None, str | None]] = dict.fromkeys(
        range(found.vocabulary.in_play.height), ("unlinked", None, None)
    )
    late |= {word: ("scattered", None, None) for cluster in found.clusters for word in cluster}
    ids = {event.topic: event.story.id for event in found.outcome.events}
    for topic, each in sorted(enumerate(found.judged), key=lambda pair: pair[1].candidate.now.size):
        clustered = [word for cluster in each.candidate.clusters for word in found.clusters[cluster]]
        if topic in ids:
            late |= dict.fromkeys(clustered, ("minor", topic, ids[topic]))
        elif each.candidate.now.size:
            late |= dict.fromkeys([*clustered, *each.keywords.tolist()], ("rejected", topic, None))
    for event in reversed(found.outcome.events):
        late |= dict.fromkeys(event.judged.keywords.tolist(), ("event", event.topic, event.story.id))
    reached = pl.DataFrame(
        list(late.values()), {"late": pl.String, "candidate": pl.Int64, "event_id": pl.String}, orient="row"
    ).with_columns(word=found.vocabulary.in_play["word"])
    # A word that is in play only as a story's keyword, and got nowhere, is best explained by its counts.
    by_counts = pl.col("late").is_null() | ((pl.col("late") == "unlinked") & ~pl.col("bursting"))
    return (
        found.words.filter(pl.col("posts") > 1)
        .join(reached, on="word", how="left")
        .with_columns(stage=pl.when(by_counts).then(early_stage(settings.burst)).otherwise("late"))
        .sort("word")
    )


def _pairs(found: Findings) -> pl.DataFrame:
    keywords = found.keywords.select("event_id", "word")
    of_events = found.pairs.join(keywords, left_on="word_a", right_on="word").join(
        keywords, left_on=["word_b", "event_id"], right_on=["word", "event_id"], how="semi"
    )
    frequent = found.pairs.top_k(MAX_PAIRS, by=["originals", "a", "b"]).join(
        of_events, on=["a", "b"], how="anti"
    )
    return pl.concat([of_events, frequent], how="diagonal").sort(
        "originals", "a", "b", "event_id", descending=[True, False, False, False]
    )


def _pair_bins(pairs: pl.DataFrame) -> pl.DataFrame:
    """Bins that double in width, since a few pairs are vastly more frequent than the rest."""
    doublings = (pl.col("originals") - 0.5).log(2).ceil().cast(pl.Int64)
    return (
        pairs.group_by(high=2**doublings)
        .agg(pairs=pl.len(), linked=pl.col("linked").sum())
        .with_columns(low=pl.col("high") // 2 + 1)
        .sort("low")
    )


def _checks(found: Findings) -> pl.DataFrame:
    ids = {event.topic: event.story.id for event in found.outcome.events}
    rows = []
    for topic, each in enumerate(found.judged):
        if each.candidate.now.size:
            keywords = found.vocabulary.spell(each.keywords[:_SHOWN_KEYWORDS])
            about = {"candidate": topic, "event_id": ids.get(topic), "keywords": keywords}
            rows += [about | vars(check) | {"passed": check.passed} for check in each.checks]
    return pl.DataFrame(rows, results.CHECKS)


def _flows(found: Findings) -> pl.DataFrame:
    rows: list[tuple[object, ...]] = [
        (story.id, story.shown, None, "death", story.posts) for story in found.died
    ]
    for event in found.outcome.events:
        parents = event.judged.candidate.parents
        earlier = sum(parent.posts for parent in parents)
        rows += [
            (
                parent.id,
                parent.shown,
                event.story.id,
                event.change,
                max(event.story.posts * parent.posts // earlier, 1),
            )
            for parent in parents
        ]
    return pl.DataFrame(rows, results.FLOWS, orient="row")
