"""Events: what is breaking on social media, and where (VAStream paper, section 4.1)."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

import polars as pl

from vastream.core.dataset import Dataset
from vastream.core.pipeline import Demo, Pipeline, Tables
from vastream.core.records import POSTS, Batch
from vastream.core.windows import Window
from vastream.events.bursts import score_words
from vastream.events.checks import judge
from vastream.events.counts import PairCounts, WordCounts
from vastream.events.evolution import P, Candidate, merge, propose
from vastream.events.findings import Findings
from vastream.events.gather import Gather, Members, Rule
from vastream.events.graph import find_clusters, score_pairs
from vastream.events.memory import Memory
from vastream.events.outcome import outlived, settle
from vastream.events.report import report
from vastream.events.results import RESULTS
from vastream.events.settings import EventSettings
from vastream.events.stories import remembered_words
from vastream.events.tokens import Tokens, tokenise
from vastream.events.vocabulary import Vocabulary
from vastream.sources.simulator.posts import START, PostSimulator


def step(
    window: Window, posts: Dataset[pl.DataFrame], state: Tables, settings: EventSettings
) -> tuple[Tables, Tables]:
    memory = Memory.load(state)
    stories, died = outlived(memory.stories, window, settings.story.patience)

    # Which words burst? Reposts and copies count once.
    tokens = posts.map(partial(tokenise, settings=settings.text)).cache()
    tokens = tokens.zip(tokens.copies(Tokens.fingerprints)).map(lambda both: both[0].with_copies(both[1]))
    counted = tokens.sketch(WordCounts()).result()
    words = score_words(counted.words, counted.originals, memory.words, settings.burst)
    vocabulary = Vocabulary.choose(words, counted.originals, remembered_words(stories), settings.burst)

    # Which of them go together?
    encoded = tokens.map(vocabulary.encode).cache()
    together = encoded.sketch(PairCounts(vocabulary.in_play.height)).result()
    pairs = score_pairs(together, vocabulary, memory.pairs, settings)
    clusters = find_clusters(pairs, settings.graph.resolution)

    # Which stories are they, old or new, and which posts are theirs?
    def rule(candidates: list[Candidate]) -> Rule:
        now, before = [each.now for each in candidates], [each.before for each in candidates]
        return Rule.of_profiles(now, before, vocabulary, settings.event.min_fit)

    clustered = encoded.sketch(Gather(Rule.of_clusters(clusters, vocabulary))).result()
    candidates = propose(clustered, stories, vocabulary, settings)
    for _ in range(P.get("it", 1)):
        candidates = merge(
            candidates, encoded.sketch(Gather(rule(candidates))).result(), vocabulary, settings.story
        )
    final = rule(candidates)
    gathered = encoded.sketch(Gather(final)).result()
    members, authors = encoded.sketch(Members(final)).result()

    # Which of those are events?
    judged = [
        judge(
            replace(each, now=gathered.profiles[topic]),
            gathered.lengths[topic],
            authors.filter(topic=topic)["author"],
            vocabulary,
            settings,
        )
        for topic, each in enumerate(candidates)
    ]
    outcome = settle(
        window,
        judged,
        dict(members["topic"].value_counts().iter_rows()),
        gathered.typical,
        stories,
        vocabulary,
    )
    found = Findings(
        window,
        counted.posts,
        words,
        vocabulary,
        pairs,
        clusters,
        judged,
        members,
        gathered.typical,
        outcome,
        died,
    )
    return report(found, memory.precedents, settings), memory.after(found, settings).save()


def simulated(start: datetime) -> Iterator[Batch]:
    simulator = PostSimulator(rate=150, beat=timedelta(minutes=10))
    return (Batch(each.posts) for each in simulator.batches(start))


pipeline = Pipeline(
    name="events",
    schema=POSTS,
    key=("id",),
    settings=EventSettings(),
    step=step,
    results=RESULTS,
    demo=Demo(simulated, START, history=timedelta(hours=5), speed=100, settings={"window": "10m"}),
)
