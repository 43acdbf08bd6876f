"""The series store on InfluxDB: a measurement for each table, and one that notes which windows are whole."""

import base64
import hashlib
from datetime import datetime

import polars as pl

from vastream.core.deployment import Deployment
from vastream.core.errors import InputError, NewerFormat
from vastream.core.pipeline import Tables
from vastream.stores.encoding import from_arrow, micros, to_arrow
from vastream.stores.influxdb.database import Database
from vastream.stores.influxdb.points import ROW, from_cells, key_of, tags_of, to_lines, written
from vastream.stores.protocols import DUSK, Where, matching

FORMAT = 1
# InfluxDB counts nanoseconds in 64 bits: this many microseconds either side of 1970.
_REACH = 9_200_000_000_000_000
# With more wanted values than this, sorting them out here is quicker than a query that names them.
_MOST_NAMED = 200
_RANGE = '"version" = $version AND time >= $start AND time < $end'


class InfluxSeries:
    def __init__(self, where: Deployment, stream: str) -> None:
        self._database, self._stream = Database.of(where), stream
        self._is_checked = False

    def put(self, version: int, start: datetime, tables: Tables) -> None:
        """Deleting is slow, so it is done only where a window was begun with other points than these."""
        since = micros(start)
        if abs(since) >= _REACH:
            raise InputError(f"InfluxDB holds times from 1679 to 2261, and a window starts in {start.year}.")
        before = {
            note["table"]: note for note in self._notes(version, since, since + 1).iter_rows(named=True)
        }
        notes, points = [], []
        for name, table in tables.items():
            until = micros(table["window_end"][0]) if "window_end" in table and table.height else since + 1
            lines = to_lines(f"{self._measurement(name)},version={version}", table, since, until)
            digest = hashlib.blake2b(lines.str.join("\n").item().encode(), digest_size=12).hexdigest()
            if (old := before.get(key_of(name))) and old["digest"] == digest and old["whole"] == "true":
                continue
            columns = base64.b64encode(to_arrow(table.clear())).decode()
            note = f"{self._stream},table={key_of(name)},version={version} format={FORMAT}i"
            if old and old["digest"] != digest:
                self._database.write(pl.Series([f"{note},whole=false {since * 1_000}"]))
                self._delete(f'"{self._measurement(name)}"', version, since, old["until"])
            notes.append(f'{note},until={until}i,digest="{digest}",columns="{columns}"')
            points.append(lines)
        if notes:
            begun, whole = (pl.Series(notes) + f",whole={each} {since * 1_000}" for each in ("false", "true"))
            for lines in (begun, pl.concat(points), whole):
                self._database.write(lines)

    def points(
        self, version: int, table: str, start: datetime, end: datetime, where: Where
    ) -> pl.DataFrame | None:
        notes = self._notes(version, micros(start), micros(end), table)
        if notes.is_empty() or (notes := notes.filter(whole="true").sort("since")).is_empty():
            return None
        # A pipeline may have gained a column since the first of these was written.
        schema = from_arrow(map(base64.b64decode, notes["columns"].unique(maintain_order=True))).schema
        condition, values = _naming(where, tags_of(schema))
        query = f'SELECT * FROM "{self._measurement(table)}" WHERE {_RANGE}{condition}'
        cells = self._database.select(
            query, **_range(version, notes["since"][0], notes["until"][-1]), **values
        )
        if cells.is_empty():
            return None
        windows = notes.select(_since=pl.col("since") * 1_000, window_start="since", window_end="until")
        cells = cells.with_columns(pl.col("time").cast(pl.Int64)).sort("time")
        cells = cells.join_asof(windows, left_on="time", right_on="_since")
        rows = from_cells(cells.filter(pl.col("time") < pl.col("window_end") * 1_000), schema)
        return matching(rows, where).sort("window_start", ROW).drop(ROW)

    def drop(self, version: int, before: datetime = DUSK) -> None:
        if (notes := self._notes(version, -_REACH, micros(before))).height:
            self._delete(f"/^{self._stream}\\./", version, -_REACH, notes["until"].sort()[-1])
            self._delete(f'"{self._stream}"', version, -_REACH, micros(before))

    def erase(self) -> None:
        self._check_format()
        self._database.run(f"DROP SERIES FROM /^{self._stream}(\\.|$)/")

    def _measurement(self, table: str) -> str:
        return f"{self._stream}.{key_of(table)}"

    def _notes(self, version: int, start: int, end: int, table: str | None = None) -> pl.DataFrame:
        self._check_format()
        query = f'SELECT * FROM "{self._stream}" WHERE {_RANGE}' + (' AND "table" = $table' if table else "")
        notes = self._database.select(query, **_range(version, start, end), table=key_of(table or ""))
        if notes.is_empty():
            return notes
        self._refuse_newer(notes["format"])
        return notes.with_columns(
            pl.col("until").cast(pl.Int64), since=pl.col("time").cast(pl.Int64) // 1_000
        )

    def _check_format(self) -> None:
        """Once, over all of the stream, so that nothing is written beside a later release's windows."""
        if not self._is_checked:
            if (found := self._database.select(f'SELECT max("format") FROM "{self._stream}"')).height:
                self._refuse_newer(found["max"])
            self._is_checked = True

    def _refuse_newer(self, formats: pl.Series) -> None:
        if (found := max(map(int, formats.unique()))) > FORMAT:
            raise NewerFormat(f'the stream "{self._stream}" in InfluxDB', found, FORMAT)

    def _delete(self, measurements: str, version: int, start: int, end: int) -> None:
        self._database.run(f"DELETE FROM {measurements} WHERE {_RANGE}", **_range(version, start, end))


def _range(version: int, start: int, end: int) -> dict[str, object]:
    since, until = (min(max(each, -_REACH), _REACH) * 1_000 for each in (start, end))
    return {"version": str(version), "start": since, "end": until}


def _naming(where: Where, tags: list[str]) -> tuple[str, dict[str, object]]:
    """The part of `where` that the index of tags can answer, with its values to bind."""
    condition, values = "", dict[str, object]()
    for column in (each for each in tags if 0 < len(where.get(each, ())) <= _MOST_NAMED):
        wanted = pl.select(written(pl.lit(pl.Series(list(where[column]), dtype=pl.String)))).to_series()
        named = {f"v{len(values) + number}": each or "" for number, each in enumerate(wanted)}
        any_of = " OR ".join(f'"{key_of(column)}" = ${name}' for name in named)
        condition += f" AND ({any_of})"
        values |= named
    return condition, values
