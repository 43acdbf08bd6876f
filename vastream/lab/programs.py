"""Finds the programs and jars that the servers need, and fetches those that are missing into a cache."""

import hashlib
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock
from rich.text import Text

from vastream.core.config import built_in_workspace, login
from vastream.core.errors import VastreamError

Tell = Callable[[str], None]

# Spark needs this or a later one, and Cassandra no later one.
JAVA = 17
FILES = built_in_workspace() / "infra" / "lab"
# For each program, its package in Debian and in conda-forge.
_PACKAGES = {
    "redis-server": ("redis-server", "redis-server"),
    "influxd": ("influxdb", None),
    "postgres": ("postgresql", "postgresql"),
    # Debian's builds of these work only where they are installed.
    "java": (None, "openjdk=17"),
    "mvn": (None, "maven"),
}
CURES = {
    "redis-server": "Install Redis 6.2 or later.",
    "influxd": "Install InfluxDB 1.x, so that influxd is on PATH.",
    "postgres": "Install PostgreSQL 14 or later, so that postgres and initdb are on PATH.",
    "java": "Install Java 17, as with: apt install openjdk-17-jre-headless",
    "mvn": "Install Maven, as with: apt install maven",
}
_COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies"


def cache() -> Path:
    """Shared by all homes, and safe to delete."""
    if named := os.environ.get("VASTREAM_CACHE"):
        return Path(named).expanduser().absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "vastream"


def find(name: str) -> Path | None:
    """A program on PATH, or else one that was fetched."""
    fetched = [str(cache() / name / folder) for folder in ("bin", "usr/bin") if _whole(cache() / name)]
    # Debian keeps PostgreSQL's programs off PATH.
    roots = [Path("/"), *[cache() / name] * bool(fetched)] if name == "postgres" else []
    fetched += [str(each) for root in roots for each in sorted(root.glob("usr/lib/postgresql/*/bin"))]
    found = shutil.which(name, path=os.pathsep.join([os.environ.get("PATH", ""), *fetched]))
    return Path(found) if found else None


def environment(name: str, tell: Tell) -> dict[str, str]:
    """The variables under which a program runs by its name. It is fetched if need be."""
    program = find(name) or _fetch(name, tell)
    path = os.pathsep.join([os.environ.get("PATH", ""), str(program.parent)])
    if not program.is_relative_to(cache()):
        return {"PATH": path}
    libraries = map(str, (cache() / name).glob("usr/lib/*-linux-*"))
    return {
        "PATH": path,
        "LD_LIBRARY_PATH": os.pathsep.join(filter(None, [os.environ.get("LD_LIBRARY_PATH"), *libraries])),
    }


def java_version() -> int | None:
    if (java := find("java")) is None:
        return None
    said = subprocess.run([java, "-version"], capture_output=True, text=True, check=False).stderr
    return int(found[1]) if (found := re.search(r'version "(?:1\.)?(\d+)', said)) else None


def fetched_jars(server: str) -> Path | None:
    return folder if _whole(folder := _jar_folder(server)) else None


def jars(server: str, tell: Tell) -> Path:
    """The folder of the jars that a server's POM names. Maven fetches them, under the user's own settings."""
    if folder := fetched_jars(server):
        return folder
    maven, variables = find("mvn") or _fetch("mvn", tell), environment("java", tell)
    with _filling(folder := _jar_folder(server)) as empty:
        if empty:
            tell(f"Fetching the jars of {server} with Maven ...")
            pom, wanted = (
                FILES / server / "pom.xml",
                ["-DincludeScope=runtime", f"-DoutputDirectory={folder}"],
            )
            _run([maven, "-B", "-q", *_maven_home(), "-f", pom, _COPY_JARS, *wanted], variables)
            size = sum(each.stat().st_size for each in folder.iterdir())
            tell(f"Fetched {size / 1e6:.0f} MB into {folder}")
    return folder


def _maven_home() -> list[str]:
    """Java goes by the account's home and not by HOME, and a service or a container's user may have none."""
    if os.access(os.path.expanduser(f"~{login()}"), os.W_OK):  # noqa: PTH111
        return []
    return [f"-Dmaven.repo.local={cache() / 'maven'}"]


def _jar_folder(server: str) -> Path:
    return cache() / f"{server}-{hashlib.sha256((FILES / server / 'pom.xml').read_bytes()).hexdigest()[:12]}"


def _fetch(name: str, tell: Tell) -> Path:
    debian, conda = _PACKAGES[name]
    installer = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    with _filling(folder := cache() / name) as empty:
        if empty and debian and shutil.which("apt-get"):
            tell(f"Fetching Debian's {debian} ...")
            _unpack_debian(debian, folder)
        elif empty and conda and installer:
            tell(f"Fetching conda-forge's {conda} ...")
            _run(
                [installer, "create", "-qy", "-p", folder, "--override-channels", "-c", "conda-forge", conda]
            )
        elif empty:
            raise VastreamError(f"{name} is not on PATH, and cannot be fetched here. {CURES[name]}")
    if (program := find(name)) is None:
        raise VastreamError(f"{folder} holds no {name}. Delete it to fetch it again. {CURES[name]}")
    return program


def _unpack_debian(package: str, folder: Path) -> None:
    """With lists of its own, so that it needs no root, installs nothing and starts no system service."""
    with TemporaryDirectory(prefix="vastream-") as scratch:
        for part in ("lists/partial", "archives/partial"):
            Path(scratch, part).mkdir(parents=True)
        private = [f"Dir::State::Lists={scratch}/lists", f"Dir::Cache={scratch}", "Debug::NoLocking=1"]
        apt = ["apt-get", "-qq", *(word for option in private for word in ("-o", option))]
        _run([*apt, "update"])
        _run([*apt, "install", "--download-only", "--no-install-recommends", "--reinstall", package])
        for archive in Path(scratch, "archives").glob("*.deb"):
            _run(["dpkg", "-x", archive, folder])


def _whole(folder: Path) -> bool:
    return (folder / ".whole").exists()


@contextmanager
def _filling(folder: Path) -> Iterator[bool]:
    """Tells whether the folder is still to be filled. What a broken fetch left is never taken for whole."""
    with FileLock(f"{folder}.lock"):
        if empty := not _whole(folder):
            shutil.rmtree(folder, ignore_errors=True)
        yield empty
        (folder / ".whole").touch()


def _run(command: Sequence[str | Path], variables: dict[str, str] | None = None) -> None:
    ended = subprocess.run(
        command,
        env=os.environ | (variables or {}),
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if ended.returncode:
        lines = Text.from_ansi(ended.stdout + ended.stderr).plain.splitlines()
        said = [line for line in lines if re.search(r"[a-z]{3}", line)]
        problem = "\n".join(line[:400] for line in said[:3])
        raise VastreamError(
            f"{Path(command[0]).name} could not fetch it. Mend this, and try again:\n{problem}"
        )
