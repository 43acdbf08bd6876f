"""The units in which each attribute is found, and how they convert to the product's own."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

_FOOT, _GALLON, _DAY = 0.3048, 0.003785411784, 86_400


class Conversion(NamedTuple):
    """The product's value is `(value - zero) * scale`."""

    scale: float = 1.0
    zero: float = 0.0


# Spellings are parted by "|", and the first is the one that messages suggest.
_LENGTH = {
    "m|meter|metre|meters|metres": 1.0,
    "cm|centimeters|centimetres": 0.01,
    "mm|millimeters|millimetres": 0.001,
    "ft|feet|foot": _FOOT,
    "in|inch|inches": 0.0254,
}
_CONCENTRATION = {"mg/L|ppm|g/m3|milligrams per liter|milligrams per litre": 1.0, "ug/L|ppb|mg/m3": 0.001}


def _as_element(symbol: str, grams_per_mole: float, ion: str, share: float) -> dict[str, float]:
    forms = "{0}/L as {1}|{0} {1}/L|{0}/L {1}"
    return _CONCENTRATION | {
        forms.format("mg", symbol) + f"|mg/L {ion}-{symbol}": 1.0,
        forms.format("ug", symbol): 0.001,
        forms.format("mg", ion): share,
        "umol/L|uM": grams_per_mole / 1000,
    }


_SCALES: dict[str, dict[str, float]] = {
    "water_temperature": {"degC|C|celsius|deg celsius|centigrade|oC": 1.0},
    "air_pressure": {
        "hPa|mbar|mb|millibar|millibars": 1.0,
        "kPa": 10.0,
        "Pa": 0.01,
        "mmHg|torr|millimeters of mercury": 1.33322387415,
        "inHg": 33.8638864,
        "psi|psia": 68.9475729,
        "bar": 1000.0,
        "atm": 1013.25,
    },
    "depth": _LENGTH,
    "gage_height": _LENGTH,
    "precipitation": {spellings: scale * 1000 for spellings, scale in _LENGTH.items()},
    "discharge": {
        "m3/s|cms|cumec|cumecs|cubic meters per second|cubic metres per second": 1.0,
        "ft3/s|cfs|cusecs|cu ft/s|cubic feet per second": _FOOT**3,
        "L/s|lps|liters per second|litres per second": 0.001,
        "L/min": 0.001 / 60,
        "m3/h|m3/hr": 1 / 3600,
        "m3/d|m3/day": 1 / _DAY,
        "ML/d|ML/day": 1000 / _DAY,
        "kcfs": 1000 * _FOOT**3,
        "gal/min|gpm": _GALLON / 60,
        "Mgal/d|mgd": 1e6 * _GALLON / _DAY,
    },
    "velocity": {
        "m/s|mps|meters per second|metres per second": 1.0,
        "cm/s": 0.01,
        "mm/s": 0.001,
        "ft/s|fps|feet per second": _FOOT,
        "km/h": 1 / 3.6,
        "mph": 0.44704,
        "knots|kn|kt": 1852 / 3600,
    },
    "ph": {"pH|pH units|std units|standard units|su|units|unit": 1.0},
    "salinity": {"ppt|psu|pss|ppth|g/kg|g/L|‰|parts per thousand": 1.0},
    "oxygen": _CONCENTRATION | {"mg O2/L|mg/L O2": 1.0, "umol/L|uM": 0.031998, "mL/L": 1.42903},
    "nitrogen": _as_element("N", 14.007, "NO3", 14.007 / 62.004),
    "phosphorus": _as_element("P", 30.974, "PO4", 30.974 / 94.971),
    "conductance": {
        "uS/cm|uS|umho/cm|umhos/cm|microsiemens per centimeter|microsiemens per cm": 1.0,
        "mS/cm|mS|dS/m|mmho/cm": 1000.0,
        "mS/m": 10.0,
        "S/m": 10_000.0,
    },
    # These differ in the instrument's light, and are calibrated to the same standard.
    "turbidity": {"FNU|NTU|FTU|NTRU|FNRU": 1.0},
}
_CONVERSIONS = {
    attribute: {spellings: Conversion(scale) for spellings, scale in scales.items()}
    for attribute, scales in _SCALES.items()
}
_CONVERSIONS["water_temperature"] |= {
    "degF|F|fahrenheit|deg fahrenheit|oF": Conversion(5 / 9, 32),
    "K|kelvin|degK": Conversion(1, 273.15),
}


@lru_cache(maxsize=4096)
def unit_key(unit: str) -> str:
    """What all spellings of a unit have in common.

    >>> {unit_key(each) for each in ("m³/s", "m^3 s-1", "M3_per_sec")}, unit_key("µS/cm @25C")
    ({'m3s'}, 'uscm')
    """
    text = unicodedata.normalize("NFKD", unit.replace("º", "°")).casefold().replace("_", " ")
    for pattern, replacement in (
        (r"(@|\bat) ?25.*|[-−]1\b|\bper\b(?! ?cent)", ""),
        (r"μ", "u"),
        (r"%|per ?cent\b", "pct"),
        (r"°|degrees?", "deg"),
        (r"sec(ond)?\b", "s"),
        (r"[^\w‰]", ""),
    ):
        text = re.sub(pattern, replacement, text)
    return text


_BY_KEY = {
    attribute: {
        unit_key(each): how for spellings, how in conversions.items() for each in spellings.split("|")
    }
    for attribute, conversions in _CONVERSIONS.items()
}


def conversion(attribute: str, unit: str) -> Conversion | None:
    """None if the attribute is never measured in this unit."""
    return _BY_KEY[attribute].get(unit_key(unit))


def is_unit(text: str) -> bool:
    return any(unit_key(text) in known for known in _BY_KEY.values())


def units_of(attribute: str) -> list[str]:
    return [spellings.partition("|")[0] for spellings in _CONVERSIONS[attribute]]
