"""Decide which place the names in an event's posts point to."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vastream.core.arrays import Floats
from vastream.core.globe import EARTH_KM
from vastream.events.places.clues import LOCATED, LOWER, PROPER
from vastream.events.places.gazetteer import COUNTRY, REGION, TOWN, Gazetteer, Rows

NEAR_KM = 100  # towns this close tell of the same event
_WIDE_KM = 500  # a place of this radius is half as good an answer as a town
_MOST_NAMES = 16  # weighed for one event
_LEAST_MENTIONS = 1.5
_LEAST_SHARE = 0.1  # of the posts
_RIVALRY = 0.7  # an unrelated place with this much of the leader's evidence leaves the matter open
# How much likelier a place becomes when a neighbour, its region or its country is named as often.
_LIFT = np.empty(3)
_LIFT[[TOWN, REGION, COUNTRY]] = 100, 300, 50


class Named(NamedTuple):
    place: int
    mentions: float
    confidence: float


def usage_factor(uses: Floats) -> Floats:
    """What the way a name is written does to the odds that it means a place. One row of counts per name."""
    total = uses.sum(axis=1)
    lower, proper, located = (uses[:, usage] / (total + 1) for usage in (LOWER, PROPER, LOCATED))
    # People, brands and storms have capitals too, but are seldom what something happens "in".
    never_located = 1 / (1 + uses[:, PROPER] / 5)
    factor: Floats = (1 - lower) ** 2 * ((1 + 3 * proper) * never_located + 1000 * located**2)
    return factor


def best_named(gazetteer: Gazetteer, names: Rows, uses: Floats, posts: float) -> Named | None:
    """The most specific place that the names support, unless they are few or disagree."""
    senses, owner = gazetteer.senses(names)
    counts, odds = uses.sum(axis=1), gazetteer.odds(senses) * usage_factor(uses)[owner]
    promise = np.bincount(owner, _evidence(counts, 10 * odds, owner))
    if promise.sum() < _LEAST_MENTIONS:
        return None
    kept = np.isin(owner, np.argsort(-promise, kind="stable")[:_MOST_NAMES], kind="table")
    owner, odds = owner[kept], odds[kept]
    places, place_of = np.unique(gazetteer.place[senses[kept]], return_inverse=True)
    kind = gazetteer.kind[places]
    holds, near = _relations(gazetteer, places)
    related = holds | holds.T | near

    lift = (related * _LIFT[np.maximum.outer(kind, kind)])[place_of][:, place_of]
    lift *= owner[:, None] != owner
    support = np.minimum(lift @ _evidence(counts, odds, owner) / (counts[owner] + 1), lift.max(axis=1))
    own = np.bincount(place_of, _evidence(counts, odds * (1 + support), owner)).astype(np.float64)

    # A place borrows from its relations only in proportion, or any village would lead on its country's name.
    total = own + np.minimum(related @ own, 2 * own)
    leader = int(total.argmax())
    mentions = own[leader] + related[leader] @ own
    agreement = _agreement(leader, np.ones(len(places), np.bool_), own, related)
    if mentions < _LEAST_MENTIONS + _LEAST_SHARE * posts or own[leader] < 1 or agreement < 1 - _RIVALRY:
        return None

    local = own + np.minimum((holds | near) @ own, 2 * own)
    while True:
        # The wider the place, the less it takes to prefer one inside it.
        enough = own[leader] * 0.2 * _precision(gazetteer.radius_km[places[leader]]) ** 2
        inside = holds[leader] & (own >= max(_LEAST_MENTIONS, enough))
        part = int(np.where(inside, local, 0).argmax())
        if not inside.any() or _agreement(part, holds[leader], own, related) < 1 - _RIVALRY:
            break
        leader = part
    plenty = mentions / (mentions + 2 + _LEAST_SHARE * posts)
    confidence = plenty * (1 + agreement) / 2 * _precision(gazetteer.radius_km[places[leader]])
    return Named(int(places[leader]), float(mentions), float(confidence))


def _evidence(counts: Floats, odds: Floats, owner: Rows) -> Floats:
    """Share each name's mentions among its senses, and its use as an ordinary word."""
    return counts[owner] * odds / (1 + np.bincount(owner, odds)[owner])


def _relations(gazetteer: Gazetteer, places: Rows) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Which places hold which (row holds column), and which are neighbours."""
    kind, division = gazetteer.kind[places], gazetteer.division[places]
    points, radius = gazetteer.points[places], gazetteer.radius_km[places]
    closeness = points @ points.T
    compatriots = gazetteer.country[places][:, None] == gazetteer.country[places]
    within = closeness >= np.cos((2 * radius + 25) / EARTH_KM)[:, None]
    within &= (division[:, None] == division) | (division == 0)[:, None]
    # Kind, then size, orders the places strictly, so that no two hold each other.
    rank = kind * 1e5 + radius
    holds = compatriots & (rank[:, None] > rank) & (kind != TOWN)[:, None]
    holds &= within | (kind == COUNTRY)[:, None]
    small = (kind != COUNTRY) & (radius < NEAR_KM)
    near = (closeness >= np.cos(NEAR_KM / EARTH_KM)) & small[:, None] & small & ~holds.T
    np.fill_diagonal(near, False)
    return holds, near


def _agreement(leader: int, field: NDArray[np.bool_], own: Floats, related: NDArray[np.bool_]) -> float:
    """1 if nothing unrelated to the leader is named, down to 0 if something is named as much."""
    rivals = field & ~related[leader]
    rivals[leader] = False
    if not rivals.any():
        return 1.0
    rival = int(np.where(rivals, own, -1).argmax())
    # What both are related to, such as their country, speaks for neither.
    ours = own[leader] + own @ (related[leader] & ~related[rival])
    theirs = own[rival] + own @ (related[rival] & rivals)
    return max(0.0, 1 - float(theirs / ours)) if ours else 0.0


def _precision(radius_km: float) -> float:
    return 1 / (1 + float(radius_km) / _WIDE_KM)
