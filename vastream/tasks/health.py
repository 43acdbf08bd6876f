"""Which servers are away, and what else keeps vastream from working here."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from importlib.metadata import PackageNotFoundError, version
from time import monotonic

from vastream.core import disk
from vastream.core.config import deployment, home, workspace
from vastream.core.deployment import SERVERS, Deployment, Server
from vastream.core.errors import VastreamError
from vastream.core.extras import cure, requirements
from vastream.lab import airflow, programs
from vastream.stores.catalog import server_form
from vastream.tasks.runners import rest
from vastream.tasks.system.integrity import damage
from vastream.tasks.workflows.catalog import catalog
from vastream.tasks.workspace import pipeline_files

LOOK_SECONDS, LOGIN_SECONDS = 2, 30


@dataclass(frozen=True)
class Finding:
    check: str
    # ok; missing, if it is not needed as things are configured; or failed.
    state: str
    detail: str


def outages() -> list[Server]:
    """The servers in use whose ports are closed. Quick enough for every beat of a page."""
    return _outages(deployment(), int(monotonic() / LOOK_SECONDS))


@lru_cache(maxsize=1)
def _outages(where: Deployment, _: int) -> list[Server]:
    return [each for each in where.servers_in_use() if each.address and not each.listens()]


def servers() -> list[Finding]:
    """Those in use. Each is logged in to now and then, and when a port has opened or closed."""
    return _servers(deployment(), tuple(each.name for each in outages()), int(monotonic() / LOGIN_SECONDS))


@lru_cache(maxsize=1)
def _servers(where: Deployment, *_: object) -> list[Finding]:
    looks = {each.name: partial(_server, where, each.name) for each in where.servers_in_use()}
    if where.uses_airflow():
        looks["airflow"] = partial(_airflow, where)
    return [_finding(name, look) for name, look in looks.items()]


def doctor() -> Iterator[Finding]:
    yield _finding("home", _home)
    yield (configured := _finding("configuration", _configuration))
    if configured.state != "ok":
        return
    yield from [Finding("files", "failed", it) for it in damage()] or [
        Finding("files", "ok", "None is damaged.")
    ]
    where = deployment()
    used, sparking = {each.name for each in where.servers_in_use()}, where.engine_name() == "spark"
    yield _finding("lab extra", _drivers, bool(used) or sparking)
    yield _finding("java", _java, sparking)
    for name in ("mvn", "redis-server", "influxd", "postgres"):
        yield _finding(name, partial(_program, name), needed=False)
    yield _finding("spark connector", _connector, needed=False)
    for name in SERVERS.values():
        yield _finding(name, partial(_server, where, name), name in used)
    if where.spark.address:
        yield _finding("spark", partial(_server, where, "spark"), sparking)
    yield _finding("airflow", partial(_airflow, where), where.uses_airflow())
    yield _finding("pipelines", _pipelines)


def _finding(check: str, look: Callable[[], str], needed: bool = True) -> Finding:
    try:
        return Finding(check, "ok", look())
    except VastreamError as error:
        return Finding(check, "failed" if needed else "missing", str(error))


def _home() -> str:
    if trouble := disk.trouble(home()):
        raise trouble
    return str(home())


def _configuration() -> str:
    where = deployment()
    forms = ", ".join(f"{role} {where.form(role)}" for role in SERVERS)
    return f"{forms}; engine {where.engine_name()}; workspace {workspace()}"


def _drivers() -> str:
    names = (re.split(r"[^\w-]", each)[0] for each in requirements("lab"))
    try:
        return ", ".join(f"{name} {version(name)}" for name in names)
    except PackageNotFoundError as error:
        raise VastreamError(f"{error.name} is not installed. {cure('lab')}") from None


def _java() -> str:
    if (found := programs.java_version()) is None or found < programs.JAVA:
        raise VastreamError(
            f"{f'This is Java {found}' if found else 'There is no Java'}. {programs.CURES['java']}"
        )
    later = f". The lab's own Cassandra runs only on Java {programs.JAVA}." if found > programs.JAVA else ""
    return f"Java {found}{later}"


def _program(name: str) -> str:
    if found := programs.find(name):
        return str(found)
    raise VastreamError(f"Not on PATH. vastream lab up fetches it where it can. Or: {programs.CURES[name]}")


def _connector() -> str:
    if folder := programs.fetched_jars("spark"):
        return str(folder)
    raise VastreamError("Its jars are not here yet. Maven fetches them when they are first needed.")


def _airflow(where: Deployment) -> str:
    if not where.airflow.address:
        how = "Start it with: vastream lab airflow" if airflow.installed() else cure("airflow")
        raise VastreamError(f"Workflows run in the embedded queue. {how}")
    for part in ("scheduler", "dag-processor"):
        rest.check(where.airflow, part)
    rest.require_dags(where.airflow)
    unused = f", but for the {where.airflow.profile} profile" * (not where.uses_airflow())
    return f"{rest.check(where.airflow)} at {where.airflow.address}{unused}"


def _pipelines() -> str:
    if broken := catalog().broken:
        raise VastreamError(" ".join(broken.values()))
    return ", ".join(sorted(pipeline_files()))


def _server(where: Deployment, name: str) -> str:
    server = where.server(name)
    if not server.listens():
        raise VastreamError(f"{server.silent()} Start it, as with: vastream lab up")
    found = "a master" if name == "spark" else server_form(name).check(where)
    return f"{found} at {server.address}"
