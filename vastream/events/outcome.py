"""What the checks mean for the stories: which go on and under what id, which are born, absorbed or dead."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import polars as pl

from vastream.core.windows import Window
from vastream.events.checks import Judged
from vastream.events.stories import MAX_STORIES, REMEMBERED_WORDS, Story
from vastream.events.vocabulary import Vocabulary, strongest
from vastream.events.whereabouts import clues_of, verdicts

# The weight of a story's past beside each new window.
_FADE = 0.85


@dataclass(frozen=True)
class Event:
    """A candidate that passed its checks, and its story as it now stands."""

    topic: int
    judged: Judged
    story: Story
    change: str


@dataclass(frozen=True)
class Outcome:
    events: list[Event]
    stories: list[Story]
    # The topics whose posts are about a story, event or not, and that story.
    talked_about: dict[int, Story]


def outlived(stories: list[Story], window: Window, patience: int) -> tuple[list[Story], list[Story]]:
    """The stories that are still alive at this window, and those that died of silence or were crowded out."""
    recent = [
        story for story in stories if (window.start - story.heard) / (window.end - window.start) <= patience
    ]
    alive = set(sorted(recent, key=lambda story: (story.heard, story.size), reverse=True)[:MAX_STORIES])
    return [story for story in stories if story in alive], [story for story in stories if story not in alive]


def settle(
    window: Window,
    judged: list[Judged],
    members: pl.DataFrame,
    typical: pl.DataFrame,
    stories: list[Story],
    vocabulary: Vocabulary,
) -> Outcome:
    """A story's id passes to its largest candidate. Only an event is born, splits off or absorbs one."""
    posts = dict(members["topic"].value_counts().iter_rows())
    living = [topic for topic, each in enumerate(judged) if each.alive]
    living.sort(key=lambda topic: (not judged[topic].is_event, -judged[topic].candidate.now.size))
    clues = clues_of(
        typical.filter(pl.col("topic").is_in(living)), [each.candidate.parents for each in judged]
    )
    places, clues_by_topic = verdicts(clues), clues.partition_by("event", as_dict=True)
    children = Counter(story for each in judged if each.is_event for story in each.candidate.parents)

    after = {story.id: story for story in stories if story not in children}
    taken: set[str] = set()
    events, talked_about = [], {}
    for topic in living:
        each, candidate = judged[topic], judged[topic].candidate
        heir_of = next((story for story in candidate.parents if story.id not in taken), None)
        if heir_of is None and not each.is_event:
            continue
        memory = candidate.now + candidate.before * _FADE
        telling = np.sqrt(memory.counts) * np.log(
            np.maximum(memory.counts / memory.size / vocabulary.usual, 1)
        )
        words = strongest(telling, REMEMBERED_WORDS)
        evidence = clues_by_topic.get((topic,), clues.clear())
        story = Story(
            id=heir_of.id if heir_of else _name(window.start, vocabulary.words[int(each.keywords[0])], taken),
            born=heir_of.born if heir_of else window.start,
            heard=window.start,
            shown=heir_of.shown if heir_of and not each.is_event else window.start,
            posts=heir_of.posts if heir_of and not each.is_event else posts[topic],
            size=memory.size,
            words=vocabulary.spell(words),
            counts=memory.counts[words].tolist(),
            clues=evidence["clue"].to_list(),
            clue_weights=evidence["weight"].to_list(),
            place=places.get(topic),
        )
        taken.add(story.id)
        after[story.id] = talked_about[topic] = story
        if each.is_event:
            events.append(Event(topic, each, story, _change(candidate.parents, children)))
    return Outcome(events, list(after.values()), talked_about)


def _change(parents: tuple[Story, ...], children: Counter[Story]) -> str:
    if len(parents) != 1:
        return "merge" if parents else "birth"
    return "split" if children[parents[0]] > 1 else "continue"


def _name(born: datetime, keyword: str, taken: set[str]) -> str:
    """An id that says when and what, and so tends to be the same under other settings."""
    name = f"{born:%Y%m%dT%H%M}{f'{born:%S}' if born.second else ''}-{keyword}"
    return next(
        each for each in (name, *(f"{name}-{n}" for n in range(2, len(taken) + 2))) if each not in taken
    )
