"""This process's one Spark session: started when first needed, and again if it has died."""

import atexit
import os
import re
import socket
import sys
import warnings
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from subprocess import TimeoutExpired
from tempfile import TemporaryDirectory
from threading import RLock, Thread
from time import monotonic, sleep
from typing import Any
from weakref import WeakValueDictionary

from py4j.protocol import Py4JError
from pyspark import SparkConf, SparkContext, cloudpickle
from pyspark.errors import PySparkException
from pyspark.java_gateway import launch_gateway
from pyspark.serializers import CloudPickleSerializer
from pyspark.sql import SparkSession

from vastream.core.config import deployment
from vastream.core.deployment import Deployment, Spark
from vastream.core.errors import Unreachable, VastreamError
from vastream.lab import programs
from vastream.stores.layout import MAX_RECORDS

# A job would otherwise wait for ever on a cluster that is full or gone.
EXECUTOR_WAIT_SECONDS = 90

# Java only moves bytes here. Its second compiler would take more of the cores than it saves.
_QUICK_JAVA = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=128m"
_OPTIONS = {
    "spark.app.name": "vastream",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.ui.retainedJobs": "100",
    "spark.ui.retainedStages": "1000",
    "spark.ui.retainedTasks": "2000",
    "spark.sql.ui.retainedExecutions": "20",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.execution.arrow.maxRecordsPerBatch": str(MAX_RECORDS),
    "spark.sql.streaming.minBatchesToRetain": "2",
    # Spark has a task for each core already.
    "spark.executorEnv.POLARS_MAX_THREADS": "1",
    "spark.python.daemon.module": "vastream.engines.spark.daemon",
    "spark.executor.extraJavaOptions": _QUICK_JAVA,
    # Over TCP, each task waits some tens of milliseconds for an acknowledgement.
    "spark.python.unix.domain.socket.enabled": str(os.name == "posix"),
    "spark.broadcast.compress": "false",
    "spark.broadcast.checksum": "false",
    # The files of a shuffle go only when the driver collects its garbage.
    "spark.cleaner.periodicGC.interval": "2min",
}
_LAST_WORDS = re.compile(r"Traceback \(most recent call last\):\n(?:[ \t].*\n)+(\S.*)")
_JAVA_CAUSE = re.compile(r"^(?:Caused by)?: (?:\w+\.)*(.*)", re.MULTILINE)

# Nothing here uses pandas.
warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")

_sessions: dict[tuple[Spark, bool], "Session"] = {}
_starting = RLock()


class TaskFailed(Exception):
    """A function raised on an executor. The text is the last line of its traceback."""


def session() -> "Session":
    """For the configured cluster. PySpark allows a process only one."""
    where = deployment()
    key = where.spark, where.form("log") == "kafka"
    with _starting:
        if key not in _sessions or not _sessions[key].alive():
            end_session()
            _sessions[key] = Session(where)
        # Executors do not have the workspace, so its code travels with each job.
        for name, module in list(sys.modules.items()):
            if name.startswith("pipelines."):
                cloudpickle.register_pickle_by_value(module)
        return _sessions[key]


@atexit.register
def end_session() -> None:
    with _starting:
        while _sessions:
            _sessions.popitem()[1].close()


class Session:
    def __init__(self, where: Deployment) -> None:
        self._server, self._starved = where.spark, False
        # How to free what nothing needs now. Calling Java from a finaliser is not safe.
        self.released: deque[Callable[[], object]] = deque()
        self._caches: WeakValueDictionary[int, object] = WeakValueDictionary()
        self._newest_cache, self._caching = 0, RLock()
        self.scratch = TemporaryDirectory(prefix="vastream-spark-", ignore_cleanup_errors=True)
        if self._server.address and not self._server.listens():
            raise self._server.silent()
        self._gateway = self._launch(where)
        with self.explained():
            conf = SparkConf(_jvm=self._gateway.jvm).setAll(list((_OPTIONS | _placed(self._server)).items()))
            # One partition is one value, which lets two datasets be zipped as they are.
            self.context = SparkContext(
                conf=conf, gateway=self._gateway, batchSize=1, serializer=CloudPickleSerializer()
            )
            # It would print a traceback when Java dies, which the worker tells of in one line.
            self.context._accumulatorServer.handle_error = lambda *_: None
            if not self._server.address:
                self.context.pythonExec = sys.executable
            self.sql = SparkSession(self.context)
        if self._server.address:
            Thread(target=self._watch, name="spark-watch", daemon=True).start()

    def slots(self) -> int:
        """How many tasks run at once."""
        with self.explained():
            return (
                self._server.cores
                if self._server.address and self._server.cores
                else int(self.context.defaultParallelism)
            )

    def new_cache(self, owner: object) -> int:
        """The number of a cache that is needed as long as its owner lives."""
        with self._caching:
            self._newest_cache += 1
            self._caches[self._newest_cache] = owner
            return self._newest_cache

    def needed_caches(self) -> tuple[frozenset[int], int]:
        """With the number of the newest so far."""
        with self._caching:
            return frozenset(self._caches), self._newest_cache

    def alive(self) -> bool:
        with suppress(Py4JError, OSError, AttributeError):
            return self._gateway.proc.poll() is None and not self.context._jsc.sc().isStopped()
        return False

    def close(self) -> None:
        if self.alive():
            with suppress(Py4JError, OSError):
                self.context.stop()
        with suppress(Py4JError, OSError):
            self._gateway.shutdown()
        # Java ends when its standard input does.
        self._gateway.proc.stdin.close()
        try:
            self._gateway.proc.wait(10)
        except TimeoutExpired:
            self._gateway.proc.kill()
        SparkContext._gateway = SparkContext._jvm = SparkContext._active_spark_context = None
        SparkSession._instantiatedSession = SparkSession._activeSession = None
        self.scratch.cleanup()

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Gives a failure in one line, where Spark gives some hundreds."""
        try:
            while self.released:
                with suppress(IndexError):
                    self.released.popleft()()
            yield
        except (Py4JError, PySparkException, ConnectionError) as error:
            raise self._explanation(error) from None

    def _explanation(self, error: Exception) -> Exception:
        if self._starved:
            return Unreachable(
                f"Spark at {self._server.address} gave no executor in {EXECUTOR_WAIT_SECONDS} s. "
                "Check that its workers have cores and memory to spare, and can reach this machine."
            )
        if hasattr(self, "context") and not self.alive():
            return Unreachable("Spark has stopped.")
        text = str(error)
        if raised := _LAST_WORDS.findall(text):
            kind, _, message = raised[-1].partition(": ")
            ours = {
                "vastream.core.errors.Unreachable": Unreachable,
                "vastream.core.errors.VastreamError": VastreamError,
            }
            return ours[kind](message) if kind in ours else TaskFailed(raised[-1])
        cause = [text, *_JAVA_CAUSE.findall(text)][-1]
        return Unreachable(f"Spark failed: {self._server.told(cause)}.")

    def _launch(self, where: Deployment) -> Any:
        if (java := programs.find("java")) is None and "JAVA_HOME" not in os.environ:
            raise VastreamError(f"Spark needs Java. {programs.CURES['java']}")
        if java and java.is_relative_to(programs.cache()):
            os.environ.setdefault("JAVA_HOME", str(java.resolve().parents[1]))
        logging = (programs.FILES / "spark" / "log4j2.properties").as_uri()
        # These go on Java's command line, so no password is among them.
        early = SparkConf(loadDefaults=False).setAll(
            [
                ("spark.driver.memory", self._server.memory),
                ("spark.driver.extraJavaOptions", f"{_QUICK_JAVA} -Dlog4j2.configurationFile={logging}"),
                ("spark.local.dir", self.scratch.name),
            ]
        )
        if where.form("log") == "kafka":
            early.set("spark.jars", ",".join(map(str, programs.jars("spark", _say).glob("*.jar"))))
        log = Path(os.environ.get("VASTREAM_SPARK_LOG") or Path(self.scratch.name, "driver.log"))
        with log.open("ab") as file:
            try:
                return launch_gateway(early, {"stdout": file, "stderr": file})
            except PySparkException:
                said = log.read_text(errors="replace").strip().splitlines()[-2:]
                raise VastreamError(
                    f"Spark cannot start: {' '.join(said)[:300]} Run: vastream doctor"
                ) from None

    def _watch(self) -> None:
        served = monotonic()
        with suppress(Py4JError, OSError, AttributeError):
            while self.alive():
                # The driver is listed too.
                if len(self.context._jsc.sc().statusTracker().getExecutorInfos()) > 1:
                    served = monotonic()
                elif monotonic() - served > EXECUTOR_WAIT_SECONDS:
                    self._starved = True
                    self.context.stop()
                sleep(2)


def _placed(server: Spark) -> dict[str, str]:
    if not server.address:
        # A task whose Python process is killed is tried again, as on a cluster.
        master = f"local[{server.cores or '*'},2]"
        return {
            "spark.master": master,
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
        }
    with socket.socket(type=socket.SOCK_DGRAM) as route:
        route.connect(server.endpoints()[0])
        here = route.getsockname()[0]
    options = {
        "spark.master": f"spark://{server.address}",
        "spark.driver.host": server.driver_host or here,
        "spark.driver.bindAddress": here,
        "spark.executor.memory": server.memory,
    }
    if server.cores:
        options["spark.cores.max"] = str(server.cores)
    if server.password:
        options |= {
            "spark.authenticate": "true",
            "spark.authenticate.secret": server.secret,
            "spark.network.crypto.enabled": "true",
        }
    return options


def _say(message: str) -> None:
    print(message, file=sys.stderr)
