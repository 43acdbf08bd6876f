"""Attributes and features as people read them."""

from vastream.rivers.attributes import ATTRIBUTES
from vastream.rivers.statuses import FEATURES

_UNITS = {"degC": "°C", "m3/s": "m³/s", "uS/cm": "µS/cm", "pH": ""}


def title(name: str) -> str:
    """Of an attribute or a feature. Any other column goes by its own name."""
    found = ATTRIBUTES.get(name) or FEATURES.get(name)
    return found.title if found else name


def unit(name: str) -> str:
    return _UNITS.get(ATTRIBUTES[name].unit, ATTRIBUTES[name].unit) if name in ATTRIBUTES else ""


def with_unit(name: str) -> str:
    return title(name) + (f" ({unit(name)})" if unit(name) else "")


def summed(name: str) -> str:
    """As `with_unit`, for a column of `statuses`."""
    return "Rain in 12 hours (mm)" if name == "precipitation" else with_unit(name)
