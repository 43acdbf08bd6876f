"""One InfluxDB database, through /write and /query, which every release since 1.0 has."""

import atexit
import json
from dataclasses import dataclass
from functools import cache
from typing import Any

import polars as pl
import urllib3
from influxdb_client import InfluxDBClient
from influxdb_client.rest import ApiException

from vastream.core.deployment import Deployment, InfluxDB
from vastream.core.errors import Unreachable, VastreamError

# Well under the 25 MB that a server takes by default.
WRITE_BYTES = 4_000_000
TIMEOUT_SECONDS = 120
# History comes in years at a time, and a shard for each week of it would be slow.
_SHARD = "26w"


class _NoDatabase(VastreamError):
    pass


@dataclass(frozen=True)
class Database:
    server: InfluxDB
    name: str

    @classmethod
    def of(cls, where: Deployment) -> "Database":
        return cls(where.influxdb, where.namespace)

    def write(self, lines: pl.Series) -> None:
        """Any point that is refused fails the whole."""
        sizes = (lines.str.len_bytes().cast(pl.Int64).cum_sum() // WRITE_BYTES).alias("part")
        parts = lines.to_frame("line").group_by(sizes, maintain_order=True).agg(pl.col("line").str.join("\n"))
        for body in parts["line"].cast(pl.Binary):
            try:
                self._post("/write", "text/plain", body=body)
            except _NoDatabase:
                self.create()
                self._post("/write", "text/plain", body=body)

    def select(self, query: str, **values: object) -> pl.DataFrame:
        """Every column as text, with times in nanoseconds."""
        try:
            reply = self._query(query, values, "application/csv").data
        except _NoDatabase:
            return pl.DataFrame()
        if reply.startswith(b"error") and b"database not found" not in reply:
            raise self.server.failure(reply.partition(b"\n")[2].decode(errors="replace"))
        return pl.read_csv(reply, infer_schema=False) if reply.startswith(b"name,") else pl.DataFrame()

    def run(self, statement: str, **values: object) -> Any:
        reply = self._query(statement, values, "application/json")
        for result in json.loads(reply.data)["results"]:
            if "error" in result and "database not found" not in result["error"]:
                raise self.server.failure(result["error"])
        return reply

    def create(self) -> None:
        self.run(f'CREATE DATABASE "{self.name}" WITH SHARD DURATION {_SHARD}')

    def release(self) -> str:
        return str(self.run("SHOW DATABASES").headers.get("X-Influxdb-Version", ""))

    def admit_user(self) -> None:
        """A new server that wants a login lets anyone make its first administrator."""
        try:
            self.release()
        except VastreamError as error:
            if isinstance(error, Unreachable) or not self.server.password:
                raise
            # A password cannot be bound as other values are.
            password = self.server.secret.replace("\\", "\\\\").replace("'", "\\'")
            self.run(f"CREATE USER \"{self.server.user}\" WITH PASSWORD '{password}' WITH ALL PRIVILEGES")

    def _query(self, query: str, values: dict[str, object], accept: str) -> Any:
        form = [("q", query), ("params", json.dumps(values)), ("epoch", "ns")]
        return self._post("/query", "application/x-www-form-urlencoded", accept, post_params=form)

    def _post(self, route: str, content: str, accept: str = "application/json", **request: object) -> Any:
        try:
            reply = _client(self.server).api_client.call_api(
                route,
                "POST",
                query_params=[("db", self.name)],
                header_params={"Content-Type": content, "Accept": accept},
                _preload_content=False,
                _return_http_data_only=True,
                **request,
            )
            reply.data  # noqa: B018  It is read here, so that a break in it is explained.
        except urllib3.exceptions.HTTPError as error:
            raise self.server.silent(getattr(error, "reason", None) or error) from None
        except ApiException as error:
            raise self._explained(error) from None
        return reply

    def _explained(self, error: ApiException) -> VastreamError:
        said = (error.headers or {}).get("X-Influxdb-Error") or error.reason
        if error.status in (401, 403):
            return self.server.refusal()
        if error.status == 404 and "database not found" in said:
            return _NoDatabase(said)
        return self.server.silent(said) if error.status in (0, 502, 503, 504) else self.server.failure(said)


@cache
def _client(server: InfluxDB) -> InfluxDBClient:
    server.endpoints()
    client = InfluxDBClient(
        f"{'https' if server.tls else 'http'}://{server.address.split(',')[0]}",
        token=f"{server.user}:{server.secret}" if server.password else None,
        auth_basic=bool(server.password),
        timeout=(5_000, TIMEOUT_SECONDS * 1_000),
        ssl_context=server.context(),
        connection_pool_maxsize=16,
    )
    # Left to the very end of the process, its closing fails noisily.
    atexit.register(client.close)
    return client
