"""The co-occurrence graph of the words in play, and its clusters (VAStream paper, section 4.1)."""

import networkx as nx
import numpy as np
import polars as pl
from scipy.sparse import csr_array

from vastream.events.bursts import History, divergence, score
from vastream.events.settings import EventSettings
from vastream.events.vocabulary import Vocabulary

# A word's strongest links decide its cluster; the rest would only slow the clustering down.
LINKS_PER_WORD = 6
# The cosine of two words that seldom occur apart.
_INSEPARABLE = 0.4


def score_pairs(
    counts: csr_array, vocabulary: Vocabulary, history: History, settings: EventSettings
) -> pl.DataFrame:
    """The pairs of two or more originals, as positions `a` and `b` in the vocabulary, and which are `linked`.

    A link must burst against its own history, and be more than the chance meeting of two frequent words.
    """
    words, originals = vocabulary.in_play, max(vocabulary.originals, 1)
    cells = counts.tocoo()
    repeated = cells.data > 1
    a, b, together = cells.row[repeated], cells.col[repeated], cells.data[repeated].astype(np.int64)
    seen, usual = words["originals"].to_numpy(), words["expected"].to_numpy()
    first, second = pl.col("word_a"), pl.col("word_b")
    pairs = pl.DataFrame(
        {
            "a": a,
            "b": b,
            "word_a": words["word"].gather(a),
            "word_b": words["word"].gather(b),
            "originals": together,
            "chance": seen[a] * seen[b] / originals,
            "strength": together / np.sqrt(seen[a] * seen[b]),
            "expected": usual[a] * usual[b] / originals,
        }
    ).with_columns(key=pl.when(first < second).then(first + " " + second).otherwise(second + " " + first))
    pairs = pairs.with_columns(
        expected=pl.max_horizontal("expected", history.shares(pairs["key"]) * originals)
    )
    count, chance = pl.col("originals"), pl.col("chance")
    # Two words of a story that fills the window cannot meet much more often than chance, and need not.
    beyond_chance = (count >= settings.graph.min_lift * chance) & (
        divergence(count, chance) >= settings.burst.min_score
    )
    inseparable = pl.col("strength") >= _INSEPARABLE
    return score(pairs, settings.burst).with_columns(
        linked=pl.col("bursting") & (beyond_chance | inseparable)
    )


def find_clusters(pairs: pl.DataFrame, resolution: float) -> list[list[int]]:
    """Groups of words that are linked more among themselves than to others, by the Louvain method."""
    links = pairs.filter("linked").select("a", "b", "strength")
    if links.is_empty():
        return []
    both_ways = pl.concat([links, links.select(a="b", b="a", strength="strength")])
    strongest = (
        both_ways.sort("a", "strength", "b", descending=[False, True, False])
        .group_by("a", maintain_order=True)
        .head(LINKS_PER_WORD)
    )
    graph = nx.Graph()
    graph.add_weighted_edges_from(strongest.iter_rows())
    return sorted(
        sorted(words) for words in nx.community.louvain_communities(graph, resolution=resolution, seed=0)
    )
