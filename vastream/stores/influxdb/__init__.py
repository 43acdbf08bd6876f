"""The series store on InfluxDB. docs/storage.md describes its measurements."""

from vastream.core.deployment import Deployment
from vastream.stores.influxdb.database import Database
from vastream.stores.influxdb.series import InfluxSeries

open_store = InfluxSeries


def prepare(where: Deployment, *, new: bool = False) -> None:
    if new:
        Database.of(where).admit_user()
    Database.of(where).create()


def check(where: Deployment) -> str:
    return f"InfluxDB {Database.of(where).release()}"


def erase(where: Deployment, stream: str) -> None:
    InfluxSeries(where, stream).erase()
