"""Starts, prepares, looks at and stops the servers of a lab on this machine."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from subprocess import Popen
from time import monotonic, sleep

from filelock import FileLock

from vastream.core.config import deployment, lab_addresses, workspace
from vastream.core.deployment import SERVERS, Deployment
from vastream.core.errors import InputError, Unreachable, VastreamError
from vastream.core.extras import cure
from vastream.lab import airflow, programs, services
from vastream.lab.programs import Tell
from vastream.lab.services import Service
from vastream.stores.catalog import server_form, stream_names
from vastream.tasks.runners import rest
from vastream.tasks.streams import create_stream

START_SECONDS = 300
# A new lab has these, so that a producer can write to their topics at once.
FIRST_STREAMS = {"posts": "events", "readings": "rivers"}


@dataclass(frozen=True)
class ServiceStatus:
    service: str
    ready: bool
    address: str
    # Only of a process that this lab runs.
    pid: int | None
    # What it is, or why it is not ready.
    detail: str


def up(tell: Tell, spark_workers: int | None = None, *, with_airflow: bool = True) -> None:
    """Start what is not running and has no configured address, and wait until all is ready.

    Spark gets a standalone cluster of so many workers: by default as many as last time, and at first none.
    """
    # A driver that is missing is told of before anything is made or fetched.
    for name in SERVERS.values():
        server_form(name)
    with _alone():
        where = deployment()
        workers = services.noted_spark_workers() if spark_workers is None else spark_workers
        ours = [Service(name) for name in SERVERS.values() if _is_ours(where, name)]
        ours += services.spark_cluster(workers) if _is_ours(where, "spark") else []
        _stop(
            [
                each
                for each in services.ever_started()
                if each not in ours and each.server in services.PROGRAMS
            ],
            tell,
        )
        stopped = [each for each in ours if not each.process.pid()]
        for service in stopped:
            service.take_port([each.port for each in ours if each != service])
        variables = {each: each.variables(where, tell) for each in stopped}
        programs.jars("spark", tell)
        services.note_addresses(ours)
        started = {each.name: each.start(where, variables[each]) for each in stopped}
        if started:
            tell(f"Starting {', '.join(started)} ...")
        prepare(tell, new=[each.name for each in ours], started=started)
        for service in (each for each in ours if each.server == "spark"):
            _wait(partial(_check, deployment(), service.name), service.name, started)
        if with_airflow and _is_ours(where, "airflow"):
            if airflow.installed():
                _start_airflow("lab", tell)
            else:
                tell(f"Airflow is not installed, so workflows run in the embedded queue. {cure('airflow')}")


def airflow_up(tell: Tell) -> None:
    """Airflow and its PostgreSQL alone, over the stores of the configured profile."""
    if not airflow.installed():
        raise VastreamError(f"Airflow is not installed. {cure('airflow')}")
    if not _is_ours(where := deployment(), "airflow"):
        raise InputError(
            f"another Airflow is configured, at {where.airflow.address}. Take that setting away first."
        )
    with _alone():
        _start_airflow(where.profile, tell)


def prepare(tell: Tell, new: list[str], started: Mapping[str, Popen[bytes]] = {}) -> None:
    """Wait for the servers, and make their schemas and the first streams. The `new` also get their user."""
    where = deployment().all_of("lab")
    for name in SERVERS.values():
        _wait(partial(server_form(name).prepare, where, new=name in new), name, started)
    if not stream_names(where):
        for name, pipeline in FIRST_STREAMS.items():
            create_stream(name, pipeline, where=where)
        tell(f"Made the streams {' and '.join(FIRST_STREAMS)}, with their topics.")


def status() -> list[ServiceStatus]:
    where, found = deployment(), []
    cluster = [each.name for each in services.spark_cluster(services.noted_spark_workers())]
    workflows = [each.name for each in airflow.SERVICES] if _is_ours(where, "airflow") else ["airflow"]
    names = [*SERVERS.values(), *(cluster or ["spark"][: bool(where.spark.address)])]
    # Airflow gets no address if its database does not start.
    for name in [*names, *workflows * bool(where.airflow.address or airflow.POSTGRES.process.wanted())]:
        service = Service(name)
        ours = name == "postgres" or _is_ours(where, service.server)
        pid, address = (
            (service.process.pid(), service.address) if ours else (None, where.server(name).address)
        )
        try:
            if ours and not pid:
                ended = f"It has ended: see {service.process.log}"
                state = ended if service.process.wanted() else "It is not running"
                raise Unreachable(f"{state}. Start it with: vastream lab up")
            found.append(ServiceStatus(name, True, address, pid, _check(where, name)))
        except VastreamError as error:
            found.append(ServiceStatus(name, False, address, pid, str(error)))
    return found


def down(tell: Tell) -> None:
    """End the processes that `up` started for this home. Their data stays."""
    if not lab_addresses().parent.exists():
        return tell("This home has no lab.")
    with _alone():
        # Workflows then go to the embedded queue again.
        services.note({"airflow": {}})
        if not _stop(services.ever_started(), tell):
            tell("Nothing of this lab is running.")
    return None


def _start_airflow(profile: str, tell: Tell) -> None:
    where, api = deployment().model_copy(update={"profile": profile}), airflow.API_SERVER
    if where.airflow.tls:
        raise InputError("the lab's Airflow listens on loopback without TLS. Unset VASTREAM_AIRFLOW_TLS.")
    if not (workspace() / "dags").is_dir():
        raise InputError(f"the workspace has no dags folder. Add it with: vastream init {workspace()}")
    purpose, wanted = api.process.folder / "purpose", ascii((profile, str(workspace())))
    # One that starts again may get another port, which those after it must be told.
    if not (airflow.POSTGRES.process.pid() and api.process.pid() and purpose.read_text() == wanted):
        _stop([*airflow.BEHIND, api], tell)
    if stopped := [each for each in airflow.SERVICES if not each.process.pid()]:
        tell(f"Starting {', '.join(each.name for each in stopped)} ...")
    purpose.parent.mkdir(exist_ok=True, mode=0o700)
    purpose.write_text(wanted)
    started: dict[str, Popen[bytes]] = {}
    for stage in ([airflow.POSTGRES], [api], airflow.BEHIND):
        for service in (each for each in stage if each in stopped):
            if service.name == service.server:
                service.take_port([])
            started[service.name] = service.start(where, service.variables(where, tell))
        if stage == [api]:
            table = {"address": api.address, "password_file": str(api.password_file), "profile": profile}
            services.note({"airflow": table})
        for service in stage:
            _wait(partial(_check, deployment(), service.name), service.name, started)
    _wait(partial(rest.require_dags, deployment().airflow), api.name, started)
    login = f"Sign in as {where.airflow.user}, with the password in {api.password_file}"
    tell(f"Airflow is at {deployment().airflow.url}. {login}")


def _alone() -> FileLock:
    lab_addresses().parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    return FileLock(lab_addresses().with_name("lock"))


def _is_ours(where: Deployment, name: str) -> bool:
    return where.server(name).address in ("", services.noted(name).get("address"))


def _stop(those: Sequence[Service], tell: Tell) -> bool:
    ended = [each.name for each in those if each.process.stop()]
    if ended:
        tell(f"Stopped {', '.join(ended)}. Their data is kept in {lab_addresses().parent}")
    return bool(ended)


def _check(where: Deployment, name: str) -> str:
    if name in SERVERS.values():
        return str(server_form(name).check(where))
    if name.startswith("airflow"):
        return rest.check(where.airflow, name.partition("-")[2])
    if name == "postgres":
        if not where.airflow.model_copy(update={"address": airflow.POSTGRES.address}).listens():
            raise Unreachable(f"PostgreSQL at {airflow.POSTGRES.address} does not answer.")
        return "PostgreSQL, for Airflow"
    server = (
        where.spark if name == "spark" else where.spark.model_copy(update={"address": Service(name).address})
    )
    if not server.listens():
        raise server.silent()
    return "Spark master" if name == "spark" else "Spark worker"


def _wait(attempt: Callable[[], object], name: str, started: Mapping[str, Popen[bytes]]) -> None:
    """A server that is starting may also refuse a login that it will take a moment later."""
    began, refused = monotonic(), None
    while True:
        try:
            attempt()
            return
        except VastreamError as error:
            refused = None if isinstance(error, Unreachable) else refused or monotonic()
            hopeless = refused and monotonic() - refused > (20 if name in started else 0)
            if isinstance(error, InputError) or hopeless or monotonic() - began > START_SECONDS:
                raise
        for each, child in started.items():
            if child.poll() is not None:
                process = Service(each).process
                said = process.last_words()
                # A port is free when it is chosen, and a server may need a minute until it binds it.
                again = "\nRun this again to move it to a free port." * ("already in use" in said)
                raise VastreamError(f"{each} ended as it started. From {process.log}:\n{said}{again}")
        sleep(0.5)
