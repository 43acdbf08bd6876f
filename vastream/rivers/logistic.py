"""The logistic model of a station's status, as a table of weights (VAStream paper, T1.1 and T5)."""

import numpy as np
import polars as pl
from scipy.special import softmax

from vastream.core.arrays import Floats
from vastream.rivers.statuses import FEATURES, STATUSES

BIAS = "bias"
# A row for each feature and for the bias: what one unit of it adds to each status's log odds against normal.
WEIGHTS = pl.Schema({"feature": pl.String(), **dict.fromkeys(STATUSES, pl.Float64())})

# Until there are labels. docs/river-models.md gives them in words.
_RULES = {
    "flood": {BIAS: -6, "high_water": 6, "rain": 0.3, "upstream_water": 0.3},
    "faulty": {BIAS: -4, "failed": 14, "silent": 14, "jumped": 4.5, "stuck": 1.5, "very_odd_sensor": 2.5},
    "eutrophic": {
        BIAS: -9,
        "phosphorus_level": 2,
        "nitrogen_level": 1,
        "nutrient_rise": 3,
        "oxygen_swing": 2.5,
    }
    | {"ph_rise": 1, "raised_water": -2.5},
    "normal": {},
}
RULES = pl.DataFrame(
    [(name, *(_RULES[status].get(name, 0) for status in STATUSES)) for name in (BIAS, *FEATURES)],
    WEIGHTS,
    orient="row",
)

_MAX_ITERATIONS = 500
# The inverse of the penalty on weights, for rows that weigh 10,000 in all.
_STRENGTH, _TOTAL = 3.0, 10_000
_NEVER = -50.0
# So many made-up rows, in which a feature is not zero with this chance.
_IMAGINED, _RAISED = 4_000, 0.15
# Rows are alike within this share of their distance from a calm station. So many labelled ones are tried.
_ALIKE, _COMPARED = 0.25, 2_000


def chances(rows: pl.DataFrame, weights: pl.DataFrame) -> Floats:
    """For each row of features, the probability of each of `STATUSES`."""
    found: Floats = softmax(inputs(rows, weights) @ weights.select(STATUSES).to_numpy(), 1)
    return found


def classify(rows: pl.DataFrame, weights: pl.DataFrame) -> pl.DataFrame:
    """With the likeliest `status` and its `probability`."""
    found = chances(rows, weights)
    status = pl.Series(STATUSES).gather(found.argmax(1))
    return rows.with_columns(status=status, probability=found.max(1).round(3).astype(np.float32))


def inputs(rows: pl.DataFrame, weights: pl.DataFrame) -> Floats:
    """In the order of the weights."""
    return rows.with_columns(pl.lit(1.0).alias(BIAS)).select(weights["feature"].to_list()).to_numpy()


def imagined(features: list[str]) -> pl.DataFrame:
    """Made-up rows of some features, each with the `label` that the rules give it.

    Trained on beside real rows, they pass on what the rules know of cases that a history lacks.
    """
    random, shape = np.random.default_rng(0), (_IMAGINED, len(FEATURES))
    values = (
        random.uniform(0, 2, shape) * (random.random(shape) < _RAISED) * np.isin(list(FEATURES), features)
    )
    rows = pl.DataFrame(values.astype(np.float32), list(FEATURES), orient="row")
    return classify(rows, RULES).select(*features, label="status")


def uncontradicted(rows: pl.DataFrame, taught: pl.DataFrame, features: list[str]) -> pl.DataFrame:
    """Without the rows whose `status` differs from the `label` of a taught row that is much like them.

    To tell those two apart, a model would have to learn accidents such as the time of day.
    """
    from sklearn.metrics import pairwise_distances_argmin_min

    if rows.is_empty():
        return rows
    taught = taught.sample(min(taught.height, _COMPARED), seed=0)
    own, theirs = (each.select(features).cast(pl.Float64).to_numpy() for each in (rows, taught))
    nearest, distance = pairwise_distances_argmin_min(own, theirs)
    unlike = pl.Series(distance >= _ALIKE * np.linalg.norm(theirs, axis=1)[nearest])
    return rows.filter(unlike | (rows["status"] == taught["label"].gather(nearest)))


def fit(rows: pl.DataFrame, features: list[str]) -> pl.DataFrame:
    """`WEIGHTS` from rows with a `label` and a `weight`. A status that no row has is never given."""
    from sklearn.linear_model import LogisticRegression

    weight = rows["weight"].to_numpy()
    model = LogisticRegression(C=_STRENGTH, max_iter=_MAX_ITERATIONS, solver="newton-cholesky")
    model.fit(
        rows.select(features).cast(pl.Float64).to_numpy(),
        rows["label"].to_numpy(),
        weight * _TOTAL / weight.sum(),
    )
    learnt = np.column_stack([model.intercept_, model.coef_])
    if len(model.classes_) == 2:
        learnt = np.vstack([np.zeros_like(learnt), learnt])
    found = dict(zip(model.classes_, learnt, strict=True))
    never = np.append(_NEVER + min(model.intercept_), np.zeros(len(features)))
    normal = found.get("normal", never)
    columns = {status: (found.get(status, never) - normal).round(6) for status in STATUSES}
    return pl.DataFrame({"feature": [BIAS, *features], **columns}, WEIGHTS)
