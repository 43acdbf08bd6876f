"""What a river can physically read, and the smallest error that a sensor is held to."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from vastream.core.arrays import Floats, Ints
from vastream.rivers.attributes import ATTRIBUTES


@dataclass(frozen=True)
class Limits:
    """In the attribute's own unit."""

    low: float
    high: float
    # A lone jump must exceed both of these to matter: an amount, and a share of the value.
    tolerance: float
    share: float = 0.0
    # `quality` sensors share one sonde, and so its faults. `level` rises in a flood.
    kind: str = "other"
    # Real water can stay at a value this near zero: under ice, in a dry bed, or below what is detectable.
    rests_within: float | None = None


LIMITS = {
    "water_temperature": Limits(-2.5, 45, 0.2, kind="quality", rests_within=0.5),
    "conductance": Limits(0.5, 200_000, 5, 0.03, "quality"),
    "ph": Limits(2, 12, 0.2, kind="quality"),
    "oxygen": Limits(0, 30, 0.3, kind="quality", rests_within=0.2),
    "salinity": Limits(0, 300, 0.1, 0.03, "quality", rests_within=0.5),
    "turbidity": Limits(-5, 10_000, 5, 0.05, rests_within=0.5),
    "nitrogen": Limits(-0.5, 200, 0.3, 0.1, rests_within=0.05),
    "phosphorus": Limits(-0.05, 50, 0.02, 0.1, rests_within=0.01),
    "air_pressure": Limits(500, 1_090, 2),
    "depth": Limits(-0.1, 250, 0.03, 0.02, "level", rests_within=0.01),
    # From a datum of the gauge's own, which may be sea level.
    "gage_height": Limits(-100, 6_000, 0.03, kind="level", rests_within=0),
    # Tides can reverse a river.
    "discharge": Limits(-100_000, 400_000, 0.01, 0.1, "level", rests_within=0.001),
    "velocity": Limits(-10, 10, 0.05, 0.1, rests_within=0.01),
    "precipitation": Limits(0, 2_000, 0, kind="rain", rests_within=0),
}
# No instrument reads more. Loggers write such numbers for an overflow.
_UNKNOWN = Limits(-1e18, 1e18, 0, 0.05, rests_within=0)


def limit(name: str) -> pl.Expr:
    """One of `Limits`, for each row's `attribute`."""
    dtype = pl.String if name == "kind" else pl.Float64
    values = pl.Series([getattr(each, name) for each in LIMITS.values()], dtype=dtype)
    unknown = pl.lit(getattr(_UNKNOWN, name), dtype)
    return pl.col("attribute").replace_strict(list(LIMITS), values, default=unknown).alias(name)


def matters(size: pl.Expr, level: pl.Expr) -> pl.Expr:
    """Whether a change is beyond a row's `tolerance` and `share`."""
    return size.abs() > pl.max_horizontal("tolerance", pl.col("share") * level.abs())


def limits_of(attributes: Ints, name: str) -> Floats:
    """One of `Limits`, for positions among `ATTRIBUTES`, where -1 is an unknown one."""
    return np.array([getattr(each, name) for each in (*map(LIMITS.get, ATTRIBUTES), _UNKNOWN)])[attributes]
