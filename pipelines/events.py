"""Events: what is breaking on social media, and where (VAStream paper, section 4.1)."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial

import polars as pl

from vastream.core.dataset import Dataset
from vastream.core.pipeline import Demo, Pipeline, Tables
from vastream.core.records import POSTS, Batch
from vastream.core.windows import Window
from vastream.events.bursts import score_words
from vastream.events.checks import judge_all
from vastream.events.counts import Counted, PairCounts, WordCounts
from vastream.events.evolution import merge, propose, rule_of
from vastream.events.findings import Findings
from vastream.events.gather import Gather, Gathered, Members, Rule
from vastream.events.graph import find_clusters, score_pairs
from vastream.events.memory import Memory
from vastream.events.outcome import outlived, settle
from vastream.events.report import report
from vastream.events.results import QUOTES, RESULTS
from vastream.events.settings import EventSettings
from vastream.events.stories import remembered_words
from vastream.events.tokens import Tokens, tokenise
from vastream.events.vocabulary import Encoded, Vocabulary
from vastream.sources.posts.admitting import admit_posts
from vastream.sources.simulator.posts import START, PostSimulator
from vastream.tasks.events.playbook import PLAYBOOK


def prepare(posts: Dataset[pl.DataFrame], settings: EventSettings) -> tuple[Dataset[Tokens], Counted]:
    """Which words are there? Reposts and copies count once."""
    tokens = posts.map(partial(tokenise, settings=settings.text)).cache()
    tokens = tokens.zip(tokens.copies(Tokens.fingerprints)).map(lambda both: both[0].with_copies(both[1]))
    return tokens, tokens.sketch(WordCounts()).result()


def step(
    window: Window, prepared: tuple[Dataset[Tokens], Counted], state: Tables, settings: EventSettings
) -> tuple[Tables, Tables]:
    tokens, counted = prepared
    memory = Memory.load(state)
    stories, died = outlived(memory.stories, window, settings.story.patience)

    # Which of them burst?
    words = score_words(counted.words, counted.ordinary, counted.originals, memory.words, settings.burst)
    vocabulary = Vocabulary.choose(words, counted.originals, remembered_words(stories), settings.burst)

    # Which of them go together?
    encoded = tokens.map(vocabulary.encode).cache()
    originals = encoded.map(Encoded.originals).cache()
    together = originals.sketch(PairCounts(vocabulary.in_play.height)).result()
    pairs = score_pairs(together, vocabulary, memory.pairs, settings)
    clusters = find_clusters(pairs, settings.graph.resolution)

    # Which stories are they, old or new, and which posts are theirs?
    def gather(rule: Rule) -> Gathered:
        return originals.map(rule.assign).sketch(Gather(rule)).result()

    candidates = propose(gather(Rule.of_clusters(clusters, vocabulary)), stories, vocabulary, settings)
    candidates = merge(
        candidates, gather(rule_of(candidates, vocabulary, settings)), vocabulary, settings.story
    )
    rule = rule_of(candidates, vocabulary, settings)
    assigned = encoded.map(rule.assign).cache()
    gathered = assigned.sketch(Gather(rule)).result()
    members, authors = assigned.sketch(Members()).result()

    # Which of those are events?
    judged = judge_all(candidates, gathered, authors, vocabulary, settings)
    outcome = settle(window, judged, members, gathered.typical, stories, vocabulary)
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
    admit=admit_posts,
    settings=EventSettings(),
    prepare=prepare,
    prepare_reads=("text",),
    step=step,
    results=RESULTS,
    quotes=QUOTES,
    demo=Demo(simulated, START, history=timedelta(hours=5), speed=60, settings={"window": "10m"}),
)
playbook = PLAYBOOK
