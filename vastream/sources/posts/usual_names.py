"""Finds the parts of a post in a table of no known platform, by the names that its columns usually have."""

from collections.abc import Iterable, Mapping

import polars as pl

from vastream.sources.files.block import Block, plain_name
from vastream.sources.files.json_block import JsonBlock
from vastream.sources.posts.layout import Layout, nth, numbers_in

# Best first. Case, punctuation and units do not count, so `user_name` is also `User Name` and `user.name`.
_NAMES = {
    "id": "id_str id post_id tweet_id status_id message_id comment_id uri guid uuid",
    "time": "created_at time timestamp datetime created_utc created created_time creation_time creation_date "
    "date_created posted_at posted published_at published pub_date publish_date tweet_created_at "
    "tweet_created tweet_time post_time time_utc timestamp_utc datetime_utc created_at_utc timestamp_ms "
    "time_ms time_us unix_time epoch sent_at ts date date_utc post_date tweet_date day",
    "text": "full_text text tweet_text post_text raw_content content body message tweet post status_text "
    "message_text comment comment_text caption selftext msg title headline description",
    "author": "author author_username author_handle author_acct screen_name user_screen_name username "
    "user_username handle user_handle user author_name account_acct from_user sender author_id user_id",
    "lat": "lat latitude",
    "lon": "lon lng longitude long",
    "point": "coordinates coords lat_lon lat_lng lat_long lon_lat lng_lat geometry geo position location",
    "date": "date date_utc post_date tweet_date day",
    "clock": "time time_utc time_of_day clock hour",
}
_PLACES = ("geo", "location", "coordinates", "coords", "position", "place", "geometry", "gps")
_PEOPLE = ("user", "author", "account")
_PLAIN = {role: [plain_name(name) for name in names.split()] for role, names in _NAMES.items()}
for _role in ("lat", "lon"):
    _PLAIN[_role] += [place + name for place in _PLACES for name in _PLAIN[_role]]
_PLAIN["point"] += [f"{place}coordinates" for place in _PLACES]

ALL = frozenset(name for names in _PLAIN.values() for name in names)
# Keys worth searching a block of JSON for when its sample lacks them, since few posts may have them.
_RARE = {"id": ["id"], "author": ["author", "user", "username"], "lat": ["lat", "latitude", "coordinates"]}


def find_column(columns: Iterable[str], name: str) -> str | None:
    """The column that a person means by `name`."""
    plain = plain_name(name)
    alike = [column for column in columns if column == name or (plain and plain_name(column) == plain)]
    return name if name in alike else next(iter(alike), None)


def named_columns(block: Block, named: Mapping[str, str]) -> dict[str, str]:
    """Those of the columns named for roles that the block has, in its own spelling."""
    columns = block.columns()
    if unseen := [name for name in named.values() if not find_column(columns, name)]:
        columns = block.columns({*unseen, *(name.rpartition(".")[2] for name in unseen)})
    return {role: column for role, name in named.items() if (column := find_column(columns, name))}


def usual_layout(block: Block, named: Mapping[str, str]) -> Layout:
    """`named` gives the columns of some roles outright."""
    columns = block.columns()
    found = _by_role(columns, named)
    if rare := [key for role, keys in _RARE.items() if role not in found for key in keys]:
        found = _by_role(block.columns(rare), named)
    # Records of JSON need not agree on their keys, while a table's second choice is a different thing.
    kept = None if isinstance(block, JsonBlock) else 1
    roles = {role: pl.coalesce(names[:kept]) for role, names in found.items()}
    date, clock, point = (roles.pop(role, None) for role in ("date", "clock", "point"))

    time_column = found.get("time", [""])[0]
    if date is not None and clock is not None and time_column in (found["date"][0], found["clock"][0]):
        roles["time"] = _date_and_clock(date.cast(pl.String), clock.cast(pl.String), roles["time"])
    if point is not None and not {"lat", "lon"} <= set(roles):
        roles["lat"], roles["lon"] = _point(found["point"][0])
    return Layout(roles, time_column)


def _by_role(columns: list[str], named: Mapping[str, str]) -> dict[str, list[str]]:
    """The columns that could play each role, best first."""
    # A post may lie inside an envelope, as under `properties` in GeoJSON or `_source` in Elasticsearch.
    texts = [
        column
        for column in columns
        if plain_name(column.rpartition(".")[2]) in _PLAIN["text"] and column.partition(".")[0] not in _PEOPLE
    ]
    text = named.get("text") or min(
        texts,
        key=lambda name: (name.count("."), _PLAIN["text"].index(plain_name(name.rpartition(".")[2]))),
        default="",
    )
    envelope = text[: text.rfind(".") + 1]
    by_name: dict[str, list[str]] = {}
    for column in sorted(columns, key=lambda name: not name.startswith(envelope)):
        by_name.setdefault(plain_name(column.removeprefix(envelope)), []).append(column)
    taken = {column for role, column in named.items() if role != "time"}
    found = {
        role: [column for name in names for column in by_name.get(name, []) if column not in taken]
        for role, names in _PLAIN.items()
    }
    found |= {role: [column] for role, column in named.items()}
    return {role: names for role, names in found.items() if names}


def _date_and_clock(date: pl.Expr, clock: pl.Expr, otherwise: pl.Expr) -> pl.Expr:
    # A spreadsheet may add midnight to a date.
    day = date.str.strip_chars().str.replace(r"[ T]0?0:00(:00(\.0+)?)?$", "")
    is_clock = clock.str.contains(r"^\s*\d\d?([:h]\d\d|\.\d\d\.\d\d\s*$|\s?[aApP][mM])")
    joined = pl.when(day.str.contains(":")).then(day).otherwise(pl.concat_str(day, clock, separator=" "))
    return pl.when(is_clock).then(joined).otherwise(otherwise.cast(pl.String))


def _point(column: str) -> tuple[pl.Expr, pl.Expr]:
    """Latitude and longitude from one cell. GeoJSON lists and WKT have the longitude first; people do not."""
    cell, name = pl.col(column).cast(pl.String), plain_name(column)
    is_point = cell.str.contains(
        r'^\s*(?i:point)?[\s\[("]*[-+\d.eE]+["\s,;]+[-+\d.eE]+([\s,]+[-\d.]+)?[\s\])"]*$'
    )
    numbers = pl.when(is_point).then(numbers_in(cell))
    lon_first = cell.str.contains(r"^\s*(\[|(?i:point))")
    if name.startswith(("lat", "lon", "lng")):
        lon_first = pl.lit(not name.startswith("lat"))
    first, second = nth(numbers, 0), nth(numbers, 1)
    return pl.when(lon_first).then(second).otherwise(first), pl.when(lon_first).then(first).otherwise(second)
