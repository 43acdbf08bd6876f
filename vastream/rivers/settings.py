"""The settings of the rivers pipeline. None is in an attribute's unit, so all suit any gauge."""

from datetime import timedelta

from pydantic import field_validator

from vastream.core.settings import Duration, Names, Settings, StreamSettings, setting
from vastream.rivers.attributes import ATTRIBUTES
from vastream.rivers.statuses import FEATURES

# Stations are classified at this step.
TICK = timedelta(minutes=15)
MAX_CLUSTERS = 8


class CheckSettings(Settings):
    jump: float = setting(
        20.0,
        "Jump",
        "A reading jumps when it misses its forecast by this many usual errors.",
        unit="×",
        ge=2,
        le=1_000,
    )
    flat: float = setting(
        100.0,
        "Flat line",
        "A sensor is stuck after this many times its usual number of repeats.",
        unit="×",
        ge=2,
        le=10_000,
    )
    gap: float = setting(
        4.5, "Gap", "A gap is this many times a series' usual interval.", unit="×", ge=1.5, le=10_000
    )
    drift: float = setting(
        20.0,
        "Drift",
        "A sensor has drifted when it alone is this many usual misses from all its forecasts.",
        unit="×",
        ge=2,
        le=10_000,
    )
    half_life: int = setting(
        192,
        "Half-life",
        "A reading's weight in what is usual halves after this.",
        unit="readings",
        ge=10,
        le=100_000,
    )
    travel: Duration = setting(
        timedelta(hours=12),
        "Travel time",
        "Rain, or a rise at a neighbour, explains a jump for this long.",
        ge=timedelta(0),
        le=timedelta(days=7),
    )
    radius: float = setting(
        40.0, "Radius", "Stations this near share their weather.", unit="km", ge=0, le=200
    )


class RepairSettings(Settings):
    longest: Duration = setting(
        timedelta(hours=2),
        "Longest fill",
        "The last sound value stands in for failed ones, and fills gaps, up to this long.",
        ge=timedelta(0),
        le=timedelta(days=1),
    )


class ClusterSettings(Settings):
    k: int = setting(4, "Clusters", "The number of groups that k-means makes.", ge=2, le=MAX_CLUSTERS)
    features: Names = setting(
        ("water_temperature", "discharge", "gage_height", "ph", "oxygen", "nitrogen", "phosphorus"),
        "Cluster by",
        "The attributes and features by which stations are grouped.",
    )

    @field_validator("features")
    @classmethod
    def _known(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        if not names or set(names) - {*ATTRIBUTES, *FEATURES}:
            raise ValueError(f"name some of {', '.join([*ATTRIBUTES, *FEATURES])}")
        return tuple(dict.fromkeys(names))


class RiverSettings(StreamSettings):
    window: Duration = setting(
        TICK,
        "Window",
        "Readings are analysed, and the map steps, in windows of this length.",
        ge=TICK,
        le=timedelta(days=366),
    )
    check: CheckSettings = CheckSettings()
    repair: RepairSettings = RepairSettings()
    cluster: ClusterSettings = ClusterSettings()

    @field_validator("window")
    @classmethod
    def _whole_ticks(cls, window: timedelta) -> timedelta:
        if window % TICK:
            raise ValueError("choose a multiple of 15m")
        return window
