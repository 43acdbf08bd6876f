"""The settings of the checks. None is in an attribute's unit, so all suit any gauge."""

from datetime import timedelta

from vastream.core.settings import Duration, Settings, setting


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


class RiverSettings(Settings):
    check: CheckSettings = CheckSettings()
