"""The events workflows: a report section for each task of the paper (VAStream paper, section 4.1)."""

from collections.abc import Iterator
from datetime import datetime

import polars as pl

from vastream.core.errors import InputError
from vastream.core.wording import counted, when
from vastream.core.workflow import Field
from vastream.reports import charts
from vastream.reports.page import table
from vastream.tasks.events import marks
from vastream.tasks.events.compare import OUTCOMES, compare_between
from vastream.tasks.events.keywords import event_pairs
from vastream.tasks.events.listing import Filter, chosen, name
from vastream.tasks.events.reasons import keyword_changes
from vastream.tasks.events.stories import stories
from vastream.tasks.moments import Moment
from vastream.tasks.workflows.plain import old_and_new
from vastream.tasks.workflows.playbook import Context, Playbook, Section, Subject

_LISTED, _CHARTED, _FOLLOWED = 100, 12, 6


def _listed(context: Context, region: str = "", words: str = "") -> pl.DataFrame:
    """The range's events, largest first, without those that are marked as noise."""
    found = stories(context.stream, context.version, context.start, context.end, region, words)
    return found.with_columns(name=_names(found["keywords"])).remove(mark=marks.NOISE)


def _names(keywords: pl.Series) -> pl.Series:
    return pl.Series([each and name(each) for each in keywords.to_list()], dtype=pl.String)


def _event_table(title: str, found: pl.DataFrame) -> str:
    columns = {
        "Event": "name",
        "Posts": "posts",
        "Place": "place",
        "Began (UTC)": "born",
        "Typical post": "headline",
    }
    return table(title, found.select(**columns, Id="event_id"), _LISTED)


def _emerging(context: Context) -> Iterator[str]:
    """Lists and maps the events of the range."""
    found, posts = _listed(context), context.last.table("summary", context.period)["posts"].sum()
    noise = context.last.table("events", context.period)["event_id"].n_unique() - found.height
    left_out = f", without {noise:,} marked as noise" * bool(noise)
    yield f"{counted(found.height, 'event')} among {counted(int(posts), 'post')}{left_out}."
    if found.height:
        yield charts.bars("The largest events", found.head(_CHARTED).select("name", Posts="posts"))
        if (placed := found.drop_nulls("lat")).height:
            yield charts.places("Where they are", placed.select("lon", "lat", pl.lit("Event")))
        yield _event_table("Events", found)


def _filtered(context: Context) -> Iterator[str]:
    """Picks the events of a region or with some keywords, or else counts them by place."""
    region, words = context.params.get("region", ""), context.params.get("keywords", "")
    found = _listed(context, region, words)
    if region or words:
        yield f"{counted(found.height, 'event')} for: {', '.join(filter(None, (region, words)))}."
        yield from [_event_table("Matching events", found)] * bool(found.height)
        return
    places = (
        found.drop_nulls("place")
        .group_by("place")
        .len("Events")
        .sort("Events", "place", descending=[True, False])
    )
    yield f"No filter was given. The events lie in {counted(places.height, 'known place')}."
    yield from [table("Events by place", places.rename({"place": "Place"}), _CHARTED)] * bool(places.height)


def _evolution(context: Context) -> Iterator[str]:
    """Follows the largest events window by window, and lists merges and splits."""
    found, flows = _listed(context), context.last.table("flows", context.period)
    counts = (counted(flows.filter(kind=each).height, each) for each in ("merge", "split", "death"))
    yield f"{counted(found.filter(pl.col('born') >= context.start).height, 'birth')}, {', '.join(counts)}."
    if found.height:
        trends = found.head(_FOLLOWED).explode("seen", "trend")
        yield charts.lines(
            "The largest events over time",
            trends.select(pl.col("seen").alias("Time (UTC)"), pl.col("trend").alias("Posts"), "name"),
        )
    if (turns := flows.filter(pl.col("kind").is_in(["merge", "split"]))).height:
        named = {
            side: pl.col(f"{end}_id").replace(found["event_id"], found["name"])
            for side, end in (("From", "source"), ("To", "target"))
        }
        yield table(
            "Merges and splits",
            turns.select(pl.col("window_start").alias("Time (UTC)"), Change="kind", **named, Posts="posts"),
        )


def _similar(context: Context) -> Iterator[str]:
    """Finds, for each event of the range, the most similar earlier one."""
    found = _listed(context).drop_nulls("similar_id").sort("similarity", descending=True, maintain_order=True)
    yield f"{counted(found.height, 'event')} with a like one before."
    if (some := found.head(_CHARTED)).height:
        earlier = [
            next(
                map(name, context.last.at(then).table("events").filter(event_id=id)["keywords"].to_list()), id
            )
            for id, then in some["similar_id", "similar_window"].rows()
        ]
        columns: dict[str, str | pl.Series] = {
            "Most like": pl.Series(earlier),
            "Last seen (UTC)": "similar_window",
            "Similarity": "similarity",
        }
        yield table("Precedents", some.select(Event="name", **columns))


def _find(moment: Moment, asked: str) -> tuple[str, datetime]:
    if (event := chosen(moment, Filter(48), asked)) is None:
        which = f'event "{asked[:80]}"' if asked else "event to explain"
        raise InputError(f"there is no {which} up to {when(moment.window.end)} UTC.")
    return event["event_id"], event["window_start"]


def _own(context: Context, name: str) -> pl.DataFrame:
    return context.last.table(name).filter(event_id=context.call.ids["subject"])


def _checks(context: Context) -> Iterator[str]:
    """Sets the event's scores against their thresholds, and shows its typical posts."""
    event = _own(context, "events").row(0, named=True)
    place = event["place"] or "no known place"
    yield f"{name(event['keywords'], 4)}: {counted(event['posts'], 'post')}, {place}."
    yield table(
        "Why it is an event",
        _own(context, "checks").select(Check="check", Value="value", Needed="threshold", Setting="setting"),
    )
    yield table(
        "Typical posts",
        _own(context, "typical").select(pl.col("time").alias("Time (UTC)"), Post="text", Copies="copies"),
        _FOLLOWED,
    )


def _pairs(context: Context) -> Iterator[str]:
    """Shows how often the event's keywords meet, among all pairs of the window."""
    own, bins = event_pairs(context.last, context.call.ids["subject"]), context.last.table("pair_bins")
    yield f"Its keywords make {own.height:,} of the window's {counted(int(bins['pairs'].sum()), 'pair')}."
    if own.height:
        pair = pl.concat_str("word_a", "word_b", separator=" + ")
        yield charts.bars(
            "Its most frequent pairs", own.head(_CHARTED).select(pair, Posts="originals", Expected="expected")
        )
    if bins.height:
        yield charts.histogram(
            "All pairs by frequency",
            bins.select("low", pl.col("high") + 1, Pairs="pairs"),
            "Posts with the pair",
            logged=True,
        )


def _changes(context: Context) -> Iterator[str]:
    """Sets each keyword's count against the windows before, and against what was expected."""
    found = keyword_changes(context.last, context.call.ids["subject"])
    if found.is_empty():
        yield "None of its keywords is in two posts of this window."
        return
    word, ratio = found.sort("ratio")["word", "ratio"].row(-1)
    yield f"“{word}” rose most, to {ratio:,.0f} times its usual share."
    yield charts.bars(
        "Posts with each keyword",
        found.select("word", Now="originals", Before="earlier", Expected="expected"),
    )


def _compared(context: Context) -> Iterator[str]:
    """Lists the events that the candidate gains, loses and changes."""
    stream, new = context.stream, context.call.ids["candidate"]
    found = compare_between(stream, context.version, new, context.start, context.end).events
    yield f"Events: {', '.join(f'{found.filter(outcome=each).height:,} {each}' for each in OUTCOMES)}."
    yield old_and_new(context, "Events in each window", pl.col("events").alias("Events"))
    if (other := found.filter(pl.col("outcome") != "same")).height:
        columns: dict[str, str | pl.Series | pl.Expr] = {
            "Event": _names(other.select(pl.coalesce("new_keywords", "old_keywords")).to_series()),
            "Began (UTC)": pl.min_horizontal("old_start", "new_start"),
            "Posts before": "old_posts",
            "Posts after": "new_posts",
        }
        yield table("What changes", other.select(Outcome="outcome", **columns), 50)


PLAYBOOK = Playbook(
    inspect=(
        Section("t1_events", "T1 Emerging events", _emerging),
        Section("t1_1_filter", "T1.1 By place and keyword", _filtered),
        Section("t2_evolution", "T2 Evolution", _evolution),
        Section("t2_1_similar", "T2.1 Similar events", _similar),
    ),
    inspect_fields=(
        Field("region", "Region", "A country, or a box as west,south,east,north."),
        Field("keywords", "Keywords", "Words that an event must have."),
    ),
    explain=(
        Section("checks", "Checks and posts", _checks),
        Section("t3_pairs", "T3 Pair frequencies", _pairs),
        Section("t4_change", "T4 Change in frequency", _changes),
    ),
    subject=Subject(Field("event", "Event", "Its id. Empty: the strongest at that time."), _find),
    grade=marks.grade,
    changes=marks.changes,
    compare=(Section("t5_compare", "T5 Old and new events", _compared),),
    how_to_mark="For a score, mark events as real or noise on the Events page, or with: vastream events mark",
)
