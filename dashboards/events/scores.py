"""Each score against its threshold: for the selected event, for any word, and for what came close."""

from collections.abc import Iterable

import dash_mantine_components as dmc
import polars as pl
from dash import html
from dash.development.base_component import Component

from dashboards.events.marks import missed_button
from dashboards.events.view import explain, in_focus, posts_of
from dashboards.shell.panels import Blank, panel
from dashboards.shell.scene import Scene
from dashboards.shell.widgets import Tag, box, change, control, labelled, link, table, text
from vastream.core.wording import figure, when
from vastream.events.checks import Check
from vastream.events.explain import Verdict
from vastream.tasks.events.listing import name
from vastream.tasks.events.reasons import near_misses, passed_over, remedy, verdicts
from vastream.tasks.moments import Moment

_MISSES = 12
_FUNNEL = ("posts", "originals", "words", "bursting", "links", "candidates", "events")


@panel("funnel", "This window, stage by stage", lambda scene: scene.moment.table("summary"))
def funnel(scene: Scene) -> Component:
    counts = scene.moment.table("summary").row(0, named=True)
    stages = [[text(f"{counts[column]:,}", "count"), text(column, "dim")] for column in _FUNNEL]
    first = link(stages[0], posts_of(scene.moment.window.start), "stage")
    return box([first, *(box(each, "stage") for each in stages[1:])], "funnel")


def _event_checks(scene: Scene) -> pl.DataFrame:
    event, moment = in_focus(scene)
    return moment.table("checks").filter(event_id=event["event_id"])


@panel("checks", "Why is this an event?", _event_checks)
def event_checks(scene: Scene) -> list[Component]:
    event, moment = in_focus(scene)
    checks = _event_checks(scene)["check", "value", "threshold", "setting"].iter_rows()
    about = [html.B(name(event["title"])), f" passed every check at {when(moment.window.start)} UTC."]
    return [box(about, "about"), _meters((Check(*each) for each in checks), moment, described=True)]


def word_box() -> Component:
    field = dmc.TextInput(id=control("word"), placeholder="Type a word", debounce=350, **labelled("Word"))
    return box(field, "filters")


@panel("why", "Why is this word not an event?")
def why(scene: Scene) -> list[Component]:
    typed = scene.text("word").strip()
    judged = verdicts(scene.moment, typed) if typed else []
    found = [_verdict(each, scene.moment) for each in judged]
    if not all(each.event_id for each in judged):
        found.append(box(missed_button(scene, typed), "about note"))
    hint = box("See how far any word got in this window, and which stage dropped it.", "about")
    offered = [link(word, explain(word), "button") for word in passed_over(scene.moment)]
    others = [box("Rising, but in no event", "heading"), box(offered, "actions")] if offered else []
    return [*(found or [hint]), *others]


@panel("misses", "Candidates that came close", lambda scene: near_misses(scene.moment))
def misses(scene: Scene) -> Component:
    found = near_misses(scene.moment)
    if found.is_empty():
        raise Blank("No candidate failed a check in this window.")
    rows = [
        [
            link(name(keywords), explain(keywords[0])),
            check,
            figure(value),
            figure(least),
        ]
        for keywords, check, value, least, *_ in found.head(_MISSES).iter_rows()
    ]
    return table(["Keywords", "First failed check", "Score", "Needs"], rows, numbers=[2, 3])


def _verdict(verdict: Verdict, moment: Moment) -> Component:
    stage = "In an event" if verdict.event_id else f"Dropped at: {verdict.stage.title}"
    ways = [link("Its posts", posts_of(moment.window.start, "", verdict.word), "button")]
    if verdict.event_id:
        ways.append(link("Select its event", change(event=verdict.event_id), "button"))
    if verdict.setting and (value := remedy(verdict, moment)) is not None:
        label = f"Try {_title(verdict.setting, moment).lower()} = {value}"
        ways.append(link(label, _refine(verdict.setting, value), "button primary"))
    said = [text(stage, "badge good" if verdict.event_id else "badge warm"), text(f" {verdict.sentence}")]
    meters = [_meters(verdict.checks, moment)] if verdict.checks else []
    return box([html.P(said), box(ways, "actions"), *meters], "verdict")


def _meters(checks: Iterable[Check], moment: Moment, *, described: bool = False) -> Component:
    settings = {each.key: each for each in moment.settings.describe()}
    rows = [
        [
            [each.check, box(settings[each.setting].description, "dim small") if described else ""],
            _meter(each),
            text(
                f"{'✓' if each.passed else '✗'} {figure(each.value)}", "passed" if each.passed else "failed"
            ),
            link(
                f"≥ {figure(each.threshold)}",
                _refine(each.setting, settings[each.setting].value),
                title=f"Change the setting “{settings[each.setting].title}”",
            ),
        ]
        for each in checks
    ]
    return table(["Check", "", "Score", "Needs"], rows, numbers=[2, 3])


def _meter(check: Check) -> Component:
    """The threshold is the mark in the middle, and the bar never quite reaches the end."""
    value = max(check.value, 0)
    share = value / (value + check.threshold) if check.threshold > 0 else 1
    bar = Tag("Span", style={"width": f"{share:.0%}"})
    return text(bar, "meter passed" if check.passed else "meter failed")


def _title(key: str, moment: Moment) -> str:
    return next((each.title for each in moment.settings.describe() if each.key == key), key)


def _refine(key: str, value: object) -> str:
    return change(phase="refine", **{"try": change(**{key: value})})
