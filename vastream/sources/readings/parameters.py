"""Tells from a column's name, or a USGS parameter code, what was measured and in which unit."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from vastream.sources.files.block import MAX_NAME_CHARACTERS, plain_name
from vastream.sources.readings.units import conversion, is_unit, unit_key

SATURATION = "oxygen_saturation"

_CODES = {
    "00010": ("water_temperature", "deg C"),
    "00011": ("water_temperature", "deg F"),
    "00025": ("air_pressure", "mm Hg"),
    "00045": ("precipitation", "in"),
    "00055": ("velocity", "ft/s"),
    "00060": ("discharge", "ft3/s"),
    "00061": ("discharge", "ft3/s"),
    "00065": ("gage_height", "ft"),
    "00076": ("turbidity", "NTU"),
    "00095": ("conductance", "uS/cm @25C"),
    "00300": ("oxygen", "mg/l"),
    "00301": (SATURATION, "%"),
    "00400": ("ph", "std units"),
    "00480": ("salinity", "ppt"),
    "00665": ("phosphorus", "mg/l as P"),
    "30207": ("gage_height", "m"),
    "30208": ("discharge", "m3/s"),
    "63680": ("turbidity", "FNU"),
    "72255": ("velocity", "ft/s"),
    "99133": ("nitrogen", "mg/l as N"),
}
# As RDB and the USGS's clients name columns: 1001_00060, 1001_00060_00003, X_00060_00000, 00060_Mean, p00060.
_CODE = re.compile(r"(?:(?:x?\d+|x)_(?=\d{5})(?!0000\d$)|[xp])?(\d{5})(?:_\w+)?", re.IGNORECASE)
# What `renameNWISColumns` of R's dataRetrieval calls some codes.
_RENAMED = {"Flow": "00060", "GH": "00065", "Precip": "00045", "Wtemp": "00010", "SpecCond": "00095"}

_NAMES = {
    "water_temperature": "water_temperature water_temp temperature temp temperature_water temp_water wtemp "
    "wtmp wt tw t_water stream_temp stream_temperature river_temp river_temperature "
    "wassertemperatur temperatur temperature_de_l_eau temperatura",
    "air_pressure": "air_pressure barometric_pressure baro_pressure baro_press baro barometer bp air_press "
    "atmospheric_pressure atm_pressure abs_pres_barom luftdruck",
    "depth": "depth water_depth sensor_depth wassertiefe profondeur profundidad",
    "discharge": "discharge flow streamflow flow_rate river_flow river_discharge stream_discharge q "
    "abfluss durchfluss debit caudal",
    "velocity": "velocity water_velocity flow_velocity stream_velocity vel",
    "ph": "ph ph_value ph_wert",
    "salinity": "salinity sal",
    "oxygen": "oxygen dissolved_oxygen oxygen_dissolved do odo rdo ldo o2 do_conc odo_conc do_concentration "
    "rdo_concentration diss_oxygen dissolved_o2 sauerstoff oxygene_dissous oxigeno_disuelto",
    "nitrogen": "nitrogen total_nitrogen tn nitrate nitrate_n no3 no3_n nox nitrate_nitrite "
    "nitrate_plus_nitrite",
    "phosphorus": "phosphorus phosphorous total_phosphorus tp phosphate orthophosphate po4 po4_p srp",
    "gage_height": "gage_height gauge_height stage level water_level river_level river_stage stage_height "
    "gage_ht gh lvl wasserstand hauteur_d_eau niveau_d_eau",
    "conductance": "conductance specific_conductance specific_conductivity sp_cond spec_cond sp_conductance "
    "spc sc conductivity electrical_conductivity cond ec leitfahigkeit conductivite "
    "conductividad",
    "turbidity": "turbidity turb trubung turbidite turbidez",
    "precipitation": "precipitation precip prcp rain rainfall niederschlag pluie precipitacion",
}
_ATTRIBUTES = {plain_name(name): attribute for attribute, names in _NAMES.items() for name in names.split()}

_STATISTIC = r"avg|average|mean|median|med|min|max|smp|sample|tot|total|sum|inst|raw|value"
# What stands where a unit may, and is none: a statistic, a serial number, an index, RDB's width.
_NO_UNIT = re.compile(
    rf"{_STATISTIC}|.*\bs/n\b.*|\d+[sdn]?|[-–=: ]*|n/?a|none|unitless|dimensionless|float|number",
    re.IGNORECASE,
)
_BRACKETS = re.compile(r"\(([^()]*)\)|\[([^\[\]]*)\]")


class Parameter(NamedTuple):
    # One of ATTRIBUTES, or the column's own name.
    attribute: str
    unit: str | None


def identify(column: str, stated: Sequence[str] = ()) -> Parameter:
    """`stated` holds what the file has for the unit outside the name, as in a row below it.

    >>> identify("Temp, °F (LGR S/N: 1)"), identify("Battery [V]")
    (Parameter(attribute='water_temperature', unit='°F'), Parameter(attribute='Battery', unit='V'))
    """
    column = column[:MAX_NAME_CHARACTERS]
    bracketed = [(round or square).strip() for round, square in _BRACKETS.findall(column)]
    name = " ".join(_BRACKETS.sub(" ", column).split()) or column
    if code := _CODE.fullmatch(name.replace(" ", "_")):
        attribute, suffix = _CODES.get(code[1], (code[1], ""))
    else:
        attribute, suffix = _by_name(name)
    units = [unit.strip("()[]") for unit in (*stated, *bracketed, suffix)]
    if name == "Q" and "none" in units:
        # A miniDOT's measure of its own quality.
        return Parameter(name, None)
    units = [unit for unit in units if not _NO_UNIT.fullmatch(unit)]
    if attribute not in _NAMES:
        return Parameter(attribute, next(filter(is_unit, units), next(iter(units), None)))
    for unit in units:
        if other := _other_quantity(attribute, unit):
            return Parameter(other, unit)
    # A unit that the file states is never overruled by the one that a code or a suffix implies.
    doubtful = units[:-1] if suffix and len(units) > 1 and stated and units[0] == stated[0] else units
    return Parameter(
        attribute, next((u for u in doubtful if conversion(attribute, u)), next(iter(units), None))
    )


def usgs_units(column: str) -> list[str]:
    """The unit of a column of USGS data whose code was replaced by a name, as in `Flow_Inst`."""
    renamed = re.fullmatch(r"([A-Za-z]+)(?:_(?:Inst|Min|Max|Sum|Median))?", column)
    return [_CODES[_RENAMED[renamed[1]]][1]] if renamed and renamed[1] in _RENAMED else []


def is_parameter(plain: str) -> bool:
    """Whether a plain name is a usual one of something measured."""
    return _by_name(plain)[0] in _NAMES


@lru_cache(maxsize=4096)
def _by_name(name: str) -> tuple[str, str]:
    """The attribute and the unit that ends its name, which is empty if there is none."""
    # Loggers number their channels and sensors, and append how they sampled. Canada adds the French name.
    bare = re.sub(r"(?i)^ch(annel)?\W*\d+\W+| / (d[ée]bit|niveau d.eau)$", "", name[:200])
    bare = re.sub(rf"(?i)(?:[\s_.]+(?:{_STATISTIC}|\d\d?))+$|^(?:avg|mean|min|max)[\s_]+", "", bare)
    for end in range(len(bare), 0, -1):
        attribute = _ATTRIBUTES.get(plain_name(bare[:end])) if bare[end - 1].isalnum() else None
        if attribute is None:
            continue
        rest = re.sub(r"^\d?(?:[\s_,.:/-]+(?:in[\s_]+(?=\S))?|$)", "", bare[end:])
        is_marked = not bare[end : end + 1].isalnum() and re.search(r"[/%°]", rest)
        if not rest or is_marked or conversion(attribute, rest) or _other_quantity(attribute, rest):
            return attribute, rest
    own, comma, unit = name.rpartition(", ")
    if comma and len(unit) < 12:
        return own, unit
    own, _, unit = name.rpartition(" ")
    return (own, unit) if own and re.search(r"[/°]", unit) else (name, "")


def _other_quantity(attribute: str, unit: str) -> str | None:
    """Sondes give a second thing under the same name, told apart only by its unit."""
    key = unit_key(unit)
    if attribute == "oxygen" and key.startswith(("pct", "sat", "percent")):
        return SATURATION
    return f"{attribute}_voltage" if key == "mv" else None
