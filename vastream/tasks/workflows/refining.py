"""The refine workflow: candidates, replay, score, approval, promotion."""

from datetime import datetime
from functools import partial
from typing import Any

import polars as pl

from vastream.core.errors import InputError
from vastream.core.pipeline import Pipeline
from vastream.core.wording import between, counted
from vastream.core.workflow import Field, Outcome, Task, Values, Workflow
from vastream.engines.stream import Decision, Stream
from vastream.reports import charts
from vastream.reports.page import table
from vastream.stores.protocols import DAWN, DUSK
from vastream.tasks import refine, replay
from vastream.tasks.history import require_records, windows, windows_touching
from vastream.tasks.workflows import forms, plain
from vastream.tasks.workflows.evidence import Evidence, best, common_range, usual_split, weigh
from vastream.tasks.workflows.playbook import Context, Playbook, Proposal, chosen_stream, settled
from vastream.tasks.workflows.reporting import about, finish_report, put_section, section_tasks

_FIELDS = (
    forms.STREAM,
    *forms.range_fields("the stream's beginning", "its newest window"),
    Field(
        "sweep",
        "Sweep",
        "A setting and its values on each line, as KEY=VALUE,VALUE. Put ; between values that are lists. "
        f"Every combination is a candidate, up to {forms.MAX_CANDIDATES}.",
        "lines",
    ),
    Field(
        "version",
        "Version",
        "Score this version, which has been replayed, and make no new one.",
        "integer",
        1,
        10**6,
    ),
    Field(
        "test_from",
        "Test from",
        "Marks from this time on take no part in training or choosing, and so test the choice. "
        "Empty: a sweep keeps the last third of them back.",
        "time",
    ),
    Field(
        "even_if_worse", "Ask even if worse", "Ask for approval even if it has fewer marks right.", "boolean"
    ),
    Field(
        "again", "Replay anyway", "Even with the live settings, as after an edit of the pipeline.", "boolean"
    ),
    forms.WHY,
)


def refine_workflow(pipeline: Pipeline[Any], playbook: Playbook) -> Workflow:
    def task(name: str, title: str, work: Any, *after: str, **options: Any) -> Task:
        return Task(
            name, title, about(work), after, work=partial(work, playbook), **{"heavy": True, **options}
        )

    proposal, compare = (
        playbook.proposal,
        section_tasks(playbook.compare or plain.COMPARE, "choose", heavy=True),
    )
    first = [task("plan", "Settle the range", _plan)]
    if proposal:
        work = partial(_propose, proposal)
        first.append(
            Task(proposal.name, proposal.title, about(proposal.make), ("plan",), heavy=True, work=work)
        )
    tasks = (
        *first,
        task("candidates", "Make the candidates", _candidates, first[-1].name),
        task("share", "Group those that share work", _share, "candidates"),
        task("replay", "Replay history", _replay, "share", each="share"),
        task("score", "Score against the live version", _score, "replay", each="candidates"),
        task("choose", "Choose the best", _choose, "score"),
        *compare,
        task("report", "Write the report", _report, *(each.name for each in compare)),
        Task(
            "approve",
            "Wait for approval",
            "A person approves or rejects the candidate.",
            ("report",),
            approval=True,
        ),
        task("promote", "Promote", _promote, "approve", heavy=False),
    )
    return Workflow(
        f"{pipeline.name}_refine",
        f"Refine {pipeline.name}",
        "What would be better? Replays history with other settings, scores each candidate against the live "
        "version, and promotes the best once a person approves.",
        (*_FIELDS, *(proposal.fields if proposal else ()), *forms.setting_fields(pipeline.settings)),
        tasks,
        pipeline.name,
    )


def require_a_change(workflow: Workflow, playbook: Playbook, stream: Stream, params: Values) -> None:
    live = stream.settings()
    changed = any(live.changed(each) != live for each in forms.candidates(workflow, params))
    proposed = playbook.proposal and params.get(playbook.proposal.fields[0].key)
    if "version" in params:
        refine.require_ready(stream, params["version"])
        if changed or proposed:
            raise InputError("give either a version that is there, or what makes a new one, but not both.")
    elif not (changed or proposed or params.get("again") or stream.cursor().late):
        raise InputError("these are the live settings. Change at least one, or set again=true after an edit.")


def _plan(playbook: Playbook, context: Context) -> Outcome:
    """Settles the stream, the range, and the live version that is to be beaten."""
    params = context.params
    stream = chosen_stream(params, context.workflow.pipeline)
    live, start, end = stream.live(), params.get("start"), params.get("end")
    require_a_change(context.workflow, playbook, stream, params)
    require_records(stream, start, end)
    if not windows_touching(stream, live, start or DAWN, end or DUSK):
        raise InputError("no window of that range has been analysed yet. Choose an earlier range.")
    start, end = common_range(stream, [live, params.get("version", live)], start or DAWN, end or DUSK)
    # Pinned, so that a task that is repeated makes the same candidates.
    latest = windows(stream, live, last=1)[0].end if stream.cursor().streaming else DUSK
    ids = settled(stream, live, start, end) | {"latest": latest.isoformat()}
    return Outcome(f"Against version {live}, {between(start, end)}.", ids)


def _propose(proposal: Proposal, context: Context) -> Outcome:
    if not (tables := proposal.make(context)):
        return Outcome("Not asked for.")
    keys = context.stream.giving(tables)
    return Outcome(f"Made {', '.join(tables)}.", {"given": {name: keys[name] for name in tables}})


def _candidates(playbook: Playbook, context: Context) -> Outcome:
    """Makes a version for each combination of settings, unless an equal one is there."""
    stream, params, ids = context.stream, context.params, context.call.ids
    if "version" in params:
        versions = [params["version"]]
    else:
        given = {name: stream.archive.table(key) for name, key in ids.get("given", {}).items()}
        wanted, live = forms.candidates(context.workflow, params), stream.settings()
        wanted = [each for each in wanted if given or live.changed(each) != live] or wanted[:1]
        ends, latest = (params.get("start"), params.get("end")), datetime.fromisoformat(ids["latest"])
        drafts = [replay.draft(stream, each, *ends, given, latest) for each in wanted]
        versions = list(dict.fromkeys(replay.plan(stream, each) for each in drafts))
    split = params.get("test_from")
    if not split and len(versions) > 1:
        split = usual_split(stream, playbook, context.version, context.start, context.end)
    said = f"{counted(len(versions), 'candidate')}: version {', '.join(map(str, versions))}."
    said += " The live settings need no candidate." * (
        len(versions) < len(forms.candidates(context.workflow, params))
    )
    return Outcome(said, {"candidates": versions, "test_from": split and split.isoformat()}, items=versions)


def _share(playbook: Playbook, context: Context) -> Outcome:
    """Groups the candidates that can share the reading and counting of each window."""
    groups = replay.groups(context.stream, context.call.ids["candidates"])
    return Outcome(f"{counted(len(groups), 'replay')} will do.", items=groups)


def _replay(playbook: Playbook, context: Context) -> Outcome:
    """Analyses the range again for one group of candidates, beside the live version."""
    made = replay.replay_together(context.stream, context.call.item, context.progress)
    return Outcome(
        f"Replayed version {', '.join(map(str, made))}." if made else "It had been replayed already."
    )


def _score(playbook: Playbook, context: Context) -> Outcome:
    """Scores one candidate and the live version on the marks, and counts what it changes."""
    stream, version, split = context.stream, context.call.item, context.call.ids["test_from"]
    ends = common_range(stream, [context.version, version], context.start, context.end)
    found = weigh(stream, playbook, version, context.version, *ends, split and datetime.fromisoformat(split))
    stream.archive.write(f"evidence/{context.key}/{version}", found.model_dump_json())
    return Outcome(
        f"Version {version} "
        + (
            f"scores {found.chosen_on.said()}."
            if found.chosen_on
            else f"has no score. What changes: {found.changed()}."
        )
    )


def _choose(playbook: Playbook, context: Context) -> Outcome:
    """Takes the candidate with the best score on the marks that were not kept back."""
    found = [_evidence(context, each) for each in context.call.ids["candidates"]]
    chosen = best(found)
    parts = _case(playbook, context, chosen)
    if scored := [(each, each.chosen_on) for each in found if each.chosen_on]:
        rows = [(f"{context.version} (live)", scored[0][1].live, chosen.held_out and chosen.held_out.live)]
        rows += [
            (str(each.version), score.candidate, each.held_out and each.held_out.candidate)
            for each, score in scored
        ]
        scores = pl.DataFrame(
            rows, {"Version": str, "Score": float, "Score on later marks": float}, orient="row"
        )
        scores = scores.with_columns(pl.format("Version {}", "Version").alias("Version"))
        parts.append(
            charts.bars("Share of the marks that each has right", scores[:, : 3 if chosen.held_out else 2])
        )
    listed = [
        {
            "Version": each.version,
            "Differs in": "; ".join(each.differences),
            "Verdict": each.verdict,
            **each.changes,
        }
        for each in found
    ]
    put_section(
        context, "The evidence", [*parts, table("Candidates", pl.DataFrame(listed), forms.MAX_CANDIDATES)]
    )
    return Outcome(chosen.headline(), {"candidate": chosen.version})


def _report(playbook: Playbook, context: Context) -> Outcome:
    """Makes the report whole, and puts the question, unless the candidate is worse."""
    chosen = _evidence(context, context.call.ids["candidate"])
    address = context.address(phase="refine", compare=chosen.version)
    links = finish_report(context, address, {"Candidate": chosen.version, "Why": context.params.get("why")})
    if chosen.verdict == "worse" and not context.params.get("even_if_worse"):
        cure = "So it is not put up for approval, unless the run says to ask even if worse."
        return Outcome(f"{chosen.headline()} {cure}", links=links)
    question = [
        f"Make version {chosen.version} of {context.stream.name} live?",
        *_case(playbook, context, chosen),
    ]
    return Outcome("The report is ready.", links=links, question=question)


def _promote(playbook: Playbook, context: Context) -> Outcome:
    """Brings the candidate up to date and makes it live, with who approved, why, and the evidence."""
    stream, ids = context.stream, context.call.ids
    if not any(each.run == context.call.run for each in refine.decisions(stream)):
        decision = Decision(
            kind="promotion",
            who=ids["approver"],
            why=ids["reason"] or context.params.get("why", ""),
            run=context.call.run,
            report=context.key,
            evidence=_evidence(context, ids["candidate"]).model_dump(mode="json"),
        )
        refine.promote(
            stream, ids["candidate"], context.progress, expected=context.version, decision=decision
        )
    return Outcome(f"Version {ids['candidate']} was made live.")


def _evidence(context: Context, version: int) -> Evidence:
    return context.stream.read(f"evidence/{context.key}/{version}", Evidence)


def _case(playbook: Playbook, context: Context, chosen: Evidence) -> list[str]:
    lines, ids = chosen.lines(), context.call.ids
    if (count := len(ids["candidates"])) > 1:
        earlier = " on the earlier marks" * bool(chosen.held_out)
        least = "changes least" + ", of those that change anything" * any(chosen.changes.values())
        how = f"scores best{earlier}" if chosen.chosen_on else least
        lines.append(f"Of {count} candidates, it {how}.")
    if chosen.chosen_on and ids.get("given") and not chosen.held_out:
        lines.append("It was trained on these same marks, which flatters it. Test on marks that begin later.")
    return [*lines, *([playbook.how_to_mark] if chosen.verdict == "unmarked" else [])]
