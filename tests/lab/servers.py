"""One lab for all tests that need servers. Each server wants a password, and each store speaks TLS."""

import os
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

from tests.certificates import make_certificate
from vastream.core.deployment import SERVERS
from vastream.core.errors import VastreamError
from vastream.stores.catalog import remove_stores, stream_names
from vastream.tasks import lab as tasks

# With what would break a careless configuration file or query.
PASSWORD = "s3cret \"of' \\ the $lab;=#"
# These servers do too little for Java's second compiler to pay.
QUICK_JAVA = {"JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1"}
BOTH_FORMS = ["laptop", pytest.param("lab", marks=pytest.mark.lab)]


@dataclass(frozen=True)
class Lab:
    home: Path

    @property
    def logins(self):
        found = {f"VASTREAM_{name.upper()}_PASSWORD": PASSWORD for name in (*SERVERS.values(), "spark")}
        for name in map(str.upper, SERVERS.values()):
            found |= {f"VASTREAM_{name}_TLS": "true", f"VASTREAM_{name}_CA_FILE": str(self.home / "ca.pem")}
        return found

    @property
    def variables(self):
        """For its stores, with the local engine."""
        addresses = {f"VASTREAM_{name.upper()}_ADDRESS": self.address(name) for name in SERVERS.values()}
        settings = {"VASTREAM_PROFILE": "lab", "VASTREAM_ENGINE": "local", "VASTREAM_CASSANDRA_LEASE": "6"}
        return self.logins | addresses | settings

    @contextmanager
    def at_home(self):
        """As the one who runs the lab, whatever a test has set."""
        with pytest.MonkeyPatch.context() as patch:
            for name in [each for each in os.environ if each.startswith("VASTREAM_")]:
                if name != "VASTREAM_CACHE":
                    patch.delenv(name)
            own = {
                "VASTREAM_HOME": str(self.home),
                "VASTREAM_LAB_CERTIFICATE_FILE": str(self.home / "key.pem"),
            }
            for name, value in (self.logins | own).items():
                patch.setenv(name, value)
            yield

    def up(self):
        # In a process of its own, as a user's command is.
        with self.at_home():
            command = [sys.executable, "-m", "vastream", "lab", "up", "--spark-workers", "2", "--no-airflow"]
            ended = subprocess.run(
                command, env=os.environ | QUICK_JAVA, capture_output=True, text=True, timeout=600
            )
        if ended.returncode:
            raise VastreamError(ended.stderr)

    def address(self, name):
        return f"127.0.0.1:{(self.home / 'lab' / name / 'port').read_text()}"

    def process(self, name):
        return psutil.Process(int((self.home / "lab" / name / "pid").read_text()))

    def make_certificate(self):
        key, (certificate, _) = self.home / "key.pem", make_certificate(self.home)
        key.write_text(key.read_text() + certificate.read_text())


def cannot_run(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"the lab cannot run here: {reason}")


@pytest.fixture(scope="session")
def running_lab(tmp_path_factory):
    """With VASTREAM_TEST_LAB, it lives in that folder and is left running for the next run."""
    kept = os.environ.get("VASTREAM_TEST_LAB")
    lab = Lab(Path(kept or tmp_path_factory.mktemp("lab")).absolute())
    lab.home.mkdir(exist_ok=True)
    try:
        if not (lab.home / "ca.pem").exists():
            lab.make_certificate()
        lab.up()
        yield lab
    except (VastreamError, FileNotFoundError) as error:
        cannot_run(error)
    finally:
        if not kept:
            with lab.at_home():
                tasks.down(print)


@pytest.fixture
def lab(running_lab, monkeypatch):
    """The lab's stores, empty, with the local engine."""
    for name, value in running_lab.variables.items():
        monkeypatch.setenv(name, value)
    for name in {"test", *stream_names()}:
        remove_stores(name)
    return running_lab


@pytest.fixture(params=BOTH_FORMS)
def form(request):
    if request.param == "lab":
        request.getfixturevalue("lab")
    return request.param


@pytest.fixture
def cluster(lab, monkeypatch):
    """The lab's stores, with Spark on its two workers."""
    settings = {"ENGINE": "spark", "SPARK_ADDRESS": lab.address("spark"), "SPARK_CORES": "2"}
    for name, value in settings.items():
        monkeypatch.setenv(f"VASTREAM_{name}", value)
    return lab
