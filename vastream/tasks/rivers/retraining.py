"""Retraining as tasks of the workflows: inspect looks for drift, and refine trains the model."""

import polars as pl

from vastream.core.errors import InputError
from vastream.core.pipeline import Tables
from vastream.core.workflow import Field, Outcome
from vastream.engines.cursor import Document
from vastream.rivers.statuses import FEATURES
from vastream.rivers.titles import title
from vastream.tasks.labels import in_force
from vastream.tasks.rivers.compare import drift_of, trained_until
from vastream.tasks.rivers.training import train
from vastream.tasks.status import status
from vastream.tasks.workflows.evidence import last_third
from vastream.tasks.workflows.playbook import Context, Proposal, Watch


class Drifted(Document):
    """The run that last asked for retraining, and the live version and labels that it had."""

    run: str = ""
    had: tuple[int, ...] = ()


def _drift(context: Context) -> Outcome:
    """Starts a refine run when the model meets other data than it was trained on, or errs more."""
    stream, moment = context.stream, context.last
    if (drift := drift_of(moment, status(stream).revision)) is None or not (drift.moved or drift.worse):
        return Outcome(
            "No drift." if drift else "There is no trained model with enough data since.", skipped=True
        )
    signs = [f"{title(each).lower()} has moved" for each in drift.moved[:3]] + ["it errs more"] * drift.worse
    why, labels = f"Drift: {', '.join(signs)}.", in_force(stream)
    asking, before = (
        Drifted(run=context.call.run, had=(context.version, *(each.number for each in labels))),
        stream.read("drifted", Drifted),
    )
    if before.had == asking.had and before.run != asking.run:
        return Outcome(
            f"{why} A refine run was started for it before, and no label has changed since.", skipped=True
        )
    stream.archive.write("drifted", asking.model_dump_json())
    # The model learns up to the last third of the labels since training, and is tested on that.
    since = [each.start for each in labels if each.start >= (trained_until(moment) or each.start)]
    test_from = last_third(pl.Series(since)) or moment.window.end
    return Outcome(
        why, start={"stream": stream.name, "retrain": True, "test_from": test_from.isoformat(), "why": why}
    )


def _retrain(context: Context) -> Tables:
    """Trains the status model on the labels, if the run asks for that."""
    without = context.params.get("leave_out", ())
    if unknown := set(without) - set(FEATURES):
        raise InputError(
            f'leave_out cannot have "{min(unknown)[:80]}". The features are: {", ".join(FEATURES)}.'
        )
    if not context.params.get("retrain"):
        return {}
    return train(
        context.stream, context.params.get("test_from"), [each for each in FEATURES if each not in without]
    )


DRIFT = Watch("drift", "Look for drift", _drift)
RETRAIN = Proposal(
    "t5_retrain",
    "T5 Retrain",
    (
        Field(
            "retrain",
            "Retrain",
            "Train the status model on the labels before the time to test from.",
            "boolean",
        ),
        Field(
            "leave_out", "Leave out", f"Features that it is not to use, of: {', '.join(FEATURES)}.", "names"
        ),
    ),
    _retrain,
)
