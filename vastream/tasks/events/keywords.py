"""An event's keywords as a graph, laid out by forces (VAStream paper, figure 4b)."""

from collections.abc import Mapping

import networkx as nx
import numpy as np
import polars as pl
from numpy.typing import NDArray

from vastream.tasks.moments import Moment

MAX_WORDS = 14
_LINKS_PER_WORD = 3
# The room that a label needs: across for each letter, with a margin of a few, and down.
_LETTER, _MARGIN, _LINE = 0.056, 3, 0.26

Point = tuple[float, float]
Floats = NDArray[np.float64]


def keyword_graph(moment: Moment, event_id: str, placed: Mapping[str, Point]) -> "nx.Graph[str]":
    """Words with their `originals` and a `position` from -1 to 1, and each one's most frequent pairs.

    Words that are already `placed` stay where they are.
    """
    words = moment.table("keywords").filter(event_id=event_id).head(MAX_WORDS)
    graph = nx.Graph()
    graph.add_nodes_from((word, {"originals": count}) for word, count in words["word", "originals"].rows())
    for a, b, count in event_pairs(moment, event_id)["word_a", "word_b", "originals"].iter_rows():
        if a in graph and b in graph and min(graph.degree[a], graph.degree[b]) < _LINKS_PER_WORD:
            graph.add_edge(a, b, originals=count)
    nx.set_node_attributes(graph, _positions(graph, placed), "position")
    return graph


def event_pairs(moment: Moment, event_id: str) -> pl.DataFrame:
    """The pairs among an event's keywords, most frequent first."""
    return moment.table("pairs").filter(event_id=event_id)


def _positions(graph: "nx.Graph[str]", placed: Mapping[str, Point]) -> dict[str, Point]:
    fixed = {word: placed[word] for word in graph if word in placed}
    if len(fixed) == len(graph):
        return fixed
    sprung = nx.spring_layout(graph, k=0.9, pos=fixed or None, fixed=list(fixed) or None, seed=1)
    points = np.array([sprung[word] for word in graph])
    sizes = np.array([((len(word) + _MARGIN) * _LETTER, _LINE) for word in graph])
    points = _spread(points, sizes, np.array([word not in fixed for word in graph]))
    return {word: (x, y) for word, (x, y) in zip(graph, points.tolist(), strict=True)}


def _spread(points: Floats, sizes: Floats, free: NDArray[np.bool_]) -> Floats:
    """Push the free points apart until their labels have room, within the frame."""
    rooms, frame = (sizes[:, None] + sizes[None]) * 0.6, (1.15 - sizes / 2).clip(0, 1)
    for _ in range(60):
        gaps = (points[:, None] - points[None]) / rooms
        distances = np.maximum(np.linalg.norm(gaps, ord=4, axis=2, keepdims=True), 1e-6)
        pushes = (gaps / distances * np.maximum(1 - distances, 0) * rooms).sum(axis=1) / 2
        points[free] = (points + pushes).clip(-frame, frame)[free]
    return points
