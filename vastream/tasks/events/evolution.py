"""How the events of a period are born, merge, split and die (VAStream paper, T2 and T2.1)."""

from dataclasses import dataclass
from itertools import chain

import networkx as nx
import polars as pl

from vastream.tasks.events.listing import Filter, events
from vastream.tasks.moments import Moment

MAX_LANES = 8


@dataclass(frozen=True)
class Evolution:
    # The id and title of each event shown, with relatives side by side.
    lanes: dict[str, list[str]]
    # Rows of the events table and of the flows table, for those events.
    sightings: pl.DataFrame
    flows: pl.DataFrame
    # How many events pass the filter but found no room.
    left_out: int


def evolution(moment: Moment, only: Filter, selected: str = "") -> Evolution:
    """The selected event, then by turns the first of the list and the largest of the period.

    Each comes with those that it merged with or split from.
    """
    sightings, flows = moment.table("events", only.period), moment.table("flows", only.period)
    found, present = events(moment, only), set(sightings["event_id"])
    listed = found["event_id"].to_list()
    largest = found.sort(pl.col("trend").list.sum(), descending=True, maintain_order=True)["event_id"]
    kin = nx.Graph(flows.filter(pl.col("source_id") != pl.col("target_id"))["source_id", "target_id"].rows())
    shown: dict[str, None] = {}
    for event in chain([selected], *zip(listed, largest, strict=True)):
        if len(shown) >= MAX_LANES:
            break
        family = nx.bfs_tree(kin, event) if event in kin else [event]
        shown |= dict.fromkeys(each for each in family if each in present)
    lanes = list(shown)[:MAX_LANES]

    # Ordered by birth, not by rank, so that lanes keep their places as the stream moves.
    titles = dict(events(moment, Filter(only.period))["event_id", "title"].iter_rows())
    born = dict(sightings["event_id", "born"].iter_rows())
    kin.add_nodes_from(lanes)
    families = [
        sorted(family, key=lambda event: (born[event], event))
        for family in nx.connected_components(kin.subgraph(lanes))
    ]
    families.sort(key=lambda family: (born[family[0]], family[0]))
    return Evolution(
        {event: titles[event] for family in families for event in family},
        sightings.filter(pl.col("event_id").is_in(lanes)),
        flows.filter(pl.col("source_id").is_in(lanes), pl.col("target_id").is_in(lanes).fill_null(True)),
        len(set(listed) - set(lanes)),
    )
