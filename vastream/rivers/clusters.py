"""Groups stations by k-means, under numbers that stay put (VAStream paper, T1.2 and T6)."""

import numpy as np
import polars as pl
from scipy.optimize import linear_sum_assignment

from vastream.core.arrays import Floats, Ints
from vastream.core.errors import InputError
from vastream.core.pipeline import Parent, Tables
from vastream.rivers.settings import ClusterSettings, RiverSettings

# `closeness` is the cluster's share of the station's inverse squared distances to all centres.
CLUSTERS = pl.Schema({"station": pl.String(), "cluster": pl.Int8(), "closeness": pl.Float32()})

# These span orders of magnitude from river to river, so they are compared by ratio.
SKEWED = ("discharge", "depth", "salinity", "conductance", "turbidity", "nitrogen", "phosphorus")
# In standard deviations. Beyond it, one bad sensor would get a cluster to itself.
_FURTHEST = 4
_STARTS = 5


def cluster(
    stations: pl.DataFrame,
    settings: ClusterSettings,
    before: pl.DataFrame | None = None,
    *,
    settled: bool = False,
) -> pl.DataFrame:
    """`CLUSTERS` for a row of each station, in as many groups up to k as they differ enough for.

    Groups take the numbers of those `before` that they overlap most. If those were `settled` under the same
    settings, k-means goes on from them.
    """
    from sklearn.cluster import KMeans

    stations = stations.sort("station")
    points = normalised(stations, settings.features)
    count = min(settings.k, pl.DataFrame(points).n_unique())
    before = CLUSTERS.to_frame() if before is None else before
    numbers = stations["station"].replace_strict(before["station"], before["cluster"], default=0).to_numpy()
    centres = [points[numbers == each].mean(0) for each in np.unique(numbers[numbers > 0])]
    goes_on = settled and len(centres) == count
    model = KMeans(
        count,
        init=np.array(centres) if goes_on else "k-means++",
        n_init=1 if goes_on else _STARTS,
        random_state=0,
    )
    pull = 1 / (model.fit_transform(points) ** 2 + 1e-9)
    found = {
        "station": stations["station"],
        "cluster": _numbered(model.labels_, numbers, count)[model.labels_],
        "closeness": (pull.max(1) / pull.sum(1)).round(3),
    }
    return pl.DataFrame(found).cast(CLUSTERS)


def inherited(parent: Parent[RiverSettings], settings: RiverSettings) -> Tables:
    """What lets a replay's clusters keep their parent's numbers."""
    if settings.cluster.k != parent.settings.cluster.k and "series" in parent.state:
        check_k(settings.cluster.k, parent.state["series"]["station"].n_unique())
    return {"first_clusters": parent.first["clusters"][CLUSTERS.names()]} if parent.first else {}


def check_k(k: int, stations: int) -> None:
    if k > stations:
        cure = (
            f"Choose a k of {stations:,} or less." if stations > 1 else "Add the readings of more stations."
        )
        raise InputError(f"{k} clusters need at least {k} stations, and there are only {stations:,}. {cure}")


def normalised(stations: pl.DataFrame, names: tuple[str, ...]) -> Floats:
    """In standard deviations from the stations' mean. What a station does not measure counts as the mean."""
    values = [pl.col(name).cast(pl.Float64) for name in names]
    values = [
        each.clip(1e-3).log() if name in SKEWED else each for name, each in zip(names, values, strict=True)
    ]
    scores = [((each - each.mean()) / each.std()).fill_nan(0).fill_null(0) for each in values]
    return stations.select(each.clip(-_FURTHEST, _FURTHEST).round(6) for each in scores).to_numpy(order="c")


def _numbered(groups: Ints, earlier: Ints, count: int) -> Ints:
    """Each group's number from 1 on. Where overlap does not decide, the larger gets the lower."""
    overlap = np.zeros((count, max(count, earlier.max()) + 1))
    np.add.at(overlap, (groups, earlier), 1)
    size = overlap.sum(1, keepdims=True) / (len(groups) * count + 1)
    _, numbers = linear_sum_assignment(overlap[:, 1 : count + 1] - size * np.arange(count), maximize=True)
    return np.asarray(numbers + 1)
