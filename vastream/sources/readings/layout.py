"""Finds which columns of a table hold the station, the time and the values, by their usual names."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from vastream.sources.files.block import Block, plain_name
from vastream.sources.files.json_block import JsonBlock
from vastream.sources.readings.parameters import is_parameter

# Best first. Case, punctuation and what is in brackets do not count.
STATION_NAMES = (
    "station station_id site_no site_id monitoring_location_id monitoring_location_identifier site_code "
    "station_code station_no station_number site_number site gauge_id gage_id location_id staid "
    "station_name site_name location location_name gauge gage messstelle code_station estacion"
)
_NAMES = {
    "station": STATION_NAMES,
    "time": "datetime timestamp date_and_time time local_date_time datetime_local local_time time_local "
    "sample_time observed_at observation_time measured_at recorded_at epoch unix_time unix_timestamp ts dt "
    "date sample_date sample_dt activity_start_date start_date day",
    "clock": "time local_time time_local time_of_day clock sample_time sample_tm activity_start_time_time "
    "start_time hour hhmm",
    "year": "year yr",
    "month": "month mon",
    "day": "day",
    "minute": "minute min",
    "zone": "tz_cd timezone tz utc_offset activity_start_time_time_zone_code",
    "attribute": "attribute parameter_code parameter_cd parm_cd pcode parameter param variable variable_code "
    "variable_name parameter_name characteristic_name characteristic analyte determinand measurement metric",
    "value": "value result result_va result_value result_measure_value data_value reading measurement val",
    "unit": "unit units unit_of_measure unit_code uom result_unit result_measure_measure_unit_code",
    "source_column": "source_column",
    "statistic": "statistic_id stat_cd statistic",
    "sensor": "time_series_id ts_id sensor_id sensor method_id series",
    "approval": "approval_status approvals_status approval",
    "qualifier": "qualifier qualifiers remark_cd flag flags qc_flag quality_flag quality_code quality qc",
    "modified": "last_modified modified updated_at",
}
_PLAIN = {role: [plain_name(name) for name in names.split()] for role, names in _NAMES.items()}
_ROLE_NAMES = frozenset(name for names in _PLAIN.values() for name in names)
# Numbers that count, place or date a row, and measure nothing.
_NOT_MEASURED = re.compile(
    r"|record|rec(ord)?(no|num|number|id)|row|index|id|no|n|scan|line|column\d+|unnamed\d*|agencycd|serial(no|number)?"
    r"|lat|latitude|lon|lng|long|longitude|ms|second|seconds|doy|dayofyear|(logger|device|sample)id"
    r"|notes?|comments?|remarks?|grade\d*|qaqc\d*|approvallevel"
)
_ZONE_IN_NAME = re.compile(r"(?<=time|date|tamp)(utc|gmt|[ecmp][sd]t|ces?t|iso)\d*$|^(utc|gmt)(?=time|date)")
_QUALIFIER = re.compile(r"(?i)(.*?)[\s_.-]*(?:cd|flags?|qual|qualifiers?|quality|qc|qa|qf|code)(?: \d+)?")
_CLOCK = r"^\s*(\d\d?[:h]\d\d|\d\d?\.\d\d\.\d\d\s*$|\d\d?\s?[aApP][mM])"
_CLOCK_NUMBER = r"^\s*(\d{1,4}|[012]\d{5}|0?[.,]\d+)\s*$"
_DATE = r"^\s*\d{1,4}[-/.]\w{1,3}[-/.]\d{2,4}(\b|T)"
_SAMPLE_ROWS = 50


class UsualNames(Container[str]):
    """The plain names by which a header is told from the titles above it."""

    def __init__(self, *given: str) -> None:
        self._names = _ROLE_NAMES | {"record", "agencycd"} | {plain_name(name) for name in given}

    def __contains__(self, plain: object) -> bool:
        return _ZONE_IN_NAME.sub("", str(plain)) in self._names or is_parameter(str(plain))


@dataclass(frozen=True)
class Layout:
    """A long table has the roles `attribute` and `value`; a wide one has `measured` columns."""

    roles: dict[str, str]
    # Each column that may hold values, with the column of its qualifiers.
    measured: dict[str, str | None]


def find_layout(cells: pl.DataFrame, named: Mapping[str, str]) -> Layout:
    """`named` gives the columns of some roles outright, where the table has them."""
    keys = {column: _ZONE_IN_NAME.sub("", key_of(column)) for column in cells.columns}
    given = {role: column for role, name in named.items() if (column := find_column(cells.columns, name))}
    usual = {
        role: [column for name in names for column, key in keys.items() if key == name]
        for role, names in _PLAIN.items()
    }
    # "Gage (ft)" is a height.
    usual["station"] = [each for each in usual["station"] if not re.match(r"(?i)gau?ge\s*[(\[]", each)]
    roles = dict(given)
    for role, columns in usual.items():
        free = [
            column for column in columns if role in ("time", "clock", "day") or column not in roles.values()
        ]
        if role == "attribute" and len(usual["value"]) == 1:
            free = [column for column in free if column not in usual["value"]]
        if free:
            roles.setdefault(role, free[0])
    roles = {role: column for role, column in roles.items() if role not in ("time", "clock")}
    roles |= _time_roles(cells, [given["time"]] if "time" in given else usual["time"], usual["clock"], roles)
    if {"attribute", "value"} <= set(roles):
        return Layout(roles, {})

    spoken_for = {column for role, columns in usual.items() if role != "value" for column in columns}
    spoken_for |= {column for role, column in roles.items() if role != "value"}
    if "value" in roles:
        spoken_for.discard(roles["value"])
    return Layout(roles, _measured(cells.columns, spoken_for, usual["qualifier"]))


def key_of(column: str) -> str:
    """GeoJSON keeps a record's columns under `properties`."""
    return plain_name(column.removeprefix("properties."))


def find_column(columns: Sequence[str], name: str) -> str | None:
    """The column that a person means by `name`."""
    alike = (column for column in columns if key_of(name) and key_of(column) == key_of(name))
    return name if name in columns else next(alike, None)


def listed_records(block: Block) -> Iterator[Block]:
    """The records inside a wrapping object, such as GeoJSON's features; or else the block itself."""
    lists = block.lists() if isinstance(block, JsonBlock) else []
    wrappers = ("features", "data", "readings", "records", "results", "items", "values", "stations", "sites")
    column = next((name for name in wrappers if name in lists), None)
    if column is None and len(block.lines) == 1 and isinstance(block, JsonBlock):
        # A lone record may have a list of its own, as of alarms, that is empty.
        others = (name for name in lists if not name.endswith(("qualifier", "qualifiers", "links")))
        column = next((name for name in others if len(block.elements(name).lines)), None)
    if column is None or not isinstance(block, JsonBlock):
        yield block
        return
    yield block.elements(column)
    unwrapped = block.read([column])[column].is_null().arg_true()
    if len(unwrapped):
        yield block.take(unwrapped)


def station_ids(cells: pl.Expr) -> pl.Expr:
    """Bare ids, null where blank. A column of numbers with gaps is often saved as floats."""
    text = cells.cast(pl.String).str.replace_all(r"\s+", " ").str.strip_chars()
    bare = text.str.replace(r"^(?:'|USGS[-: ])?(\d+)(?:\.0)?$", "${1}")
    return pl.when(bare != "").then(bare)


def _time_roles(
    cells: pl.DataFrame, times: list[str], clocks: list[str], roles: Mapping[str, str]
) -> dict[str, str]:
    """`time` and, where that holds only dates, `clock`. Unusual names are known by their cells."""

    def mostly(column: str, pattern: str) -> bool:
        sample = cells[column].drop_nulls().head(_SAMPLE_ROWS).cast(pl.String)
        return sample.str.contains(pattern).sum() * 2 > len(sample)

    clock = next((each for each in clocks if mostly(each, f"{_CLOCK}|{_CLOCK_NUMBER}")), None)
    dated = [each for each in times if not mostly(each, _CLOCK) and not mostly(each, r"^\s*\d{1,4}\s*$")]
    time = next((each for each in dated if each != clock and cells[each].count()), None)
    if time is None and {"year", "month", "day"} <= set(roles):
        return {"time": roles["day"]} | ({"clock": clock} if clock else {})
    others = [each for each in cells.columns if each not in roles.values()]
    time = time or next((each for each in others if mostly(each, _DATE)), next(iter(times), None))
    if time is None:
        return {}
    if mostly(time, r"\d[:h]\d\d") and not mostly(time, r"[ T]0?0:00(:00(\.0+)?)?$"):
        return {"time": time}
    clock = clock or next((each for each in others if mostly(each, _CLOCK)), None)
    return {"time": time} | ({"clock": clock} if clock and clock != time else {})


def _measured(columns: list[str], spoken_for: set[str], qualifiers: list[str]) -> dict[str, str | None]:
    measured: dict[str, str | None] = {}
    by_key: dict[str, str] = {}
    flags = {column: found[1] for column in columns if (found := _QUALIFIER.fullmatch(column))}

    def owner_of(flag: str) -> str | None:
        return flags[flag] if flags[flag] in measured else by_key.get(key_of(flags[flag]))

    for column in columns:
        # A qualifier names its column, or follows it.
        if column in flags and measured and ((owner := owner_of(column)) or not flags[column]):
            measured[owner or next(reversed(measured))] = column
            continue
        is_coded = re.search(r"(?i)[\s_.](cd|flag|qc|code|id)$", column)
        if column not in spoken_for and not is_coded and not _NOT_MEASURED.fullmatch(key_of(column)):
            measured[column] = None
            by_key.setdefault(key_of(column), column)
    # It may also stand before the column that it names.
    for column in flags:
        if (owner := owner_of(column)) and column not in measured:
            measured[owner] = measured[owner] or column
    # A table's one and only qualifier is for the whole row.
    if len(qualifiers) == 1 and set(measured.values()) <= {None, qualifiers[0]}:
        return dict.fromkeys(measured, qualifiers[0])
    return measured
