"""Whether a model still meets the kind of data that it was trained on."""

import numpy as np
import polars as pl

# The population stability index at which, by convention, a distribution has moved a lot.
MOVED = 0.25
# Fewer rows cannot tell.
FEWEST_ROWS, FEWEST_LABELLED = 50, 8
# The share of wrong statuses may grow by this much.
WORSE = 0.1

_EDGES = (0.05, 0.25, 0.5, 1.0, 1.5)
# No bin counts as emptier than this, so that a few rows in a new one are no drift.
_LEAST_SHARE = 0.005
SHARES = pl.Schema({"feature": pl.String(), "shares": pl.List(pl.Float64)})


def shares(rows: pl.DataFrame, features: list[str]) -> pl.DataFrame:
    """How the rows spread over each feature's bins."""
    counts = [np.bincount(np.digitize(rows[name], _EDGES), minlength=len(_EDGES) + 1) for name in features]
    return pl.DataFrame(
        {"feature": features, "shares": [(each / rows.height).tolist() for each in counts]}, SHARES
    )


def shifts(trained: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Each `feature` of the `SHARES` at training with its `shift`, the stability index, largest first."""
    now = shares(rows, trained["feature"].to_list())
    old, new = (np.maximum(each["shares"].to_list(), _LEAST_SHARE) for each in (trained, now))
    found = trained.select("feature", shift=((new - old) * np.log(new / old)).sum(1))
    return found.sort("shift", descending=True, maintain_order=True)
