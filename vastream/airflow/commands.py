"""Runs vastream as a command, in the Python that VASTREAM_PYTHON names, or else in Airflow's own."""

import json
import os
import subprocess
import sys
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any

from airflow.sdk import conf


def start(*words: str) -> subprocess.Popen[str]:
    pipes: Any = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    variables = os.environ | {"VASTREAM_WORKSPACE": _workspace()}
    return subprocess.Popen(
        [_python(), "-P", "-m", "vastream", *words],
        env=variables,
        encoding="utf-8",
        errors="replace",
        **pipes,
    )


def catalog() -> Any:
    """What `vastream workflow describe` says. It is asked again only when a file that it read has changed."""
    name = sha256(f"{_python()} {_workspace()}".encode()).hexdigest()[:12]
    kept = Path(os.environ.get("AIRFLOW_HOME", "~/airflow")).expanduser() / f"vastream-{name}.json"
    with suppress(OSError, ValueError):
        found = json.loads(kept.read_text(encoding="utf-8"))
        if all(
            (Path(file).exists() and Path(file).stat().st_mtime_ns) == time
            for file, time in found["files"].items()
        ):
            return found
    text, said = (process := start("workflow", "describe")).communicate()
    if process.returncode:
        raise RuntimeError(f"vastream cannot describe its workflows in {_python()}:\n{said[-2_000:]}")
    with suppress(OSError):
        (draft := kept.with_suffix(f".{os.getpid()}")).write_text(text, encoding="utf-8")
        draft.replace(kept)
    return json.loads(text)


def _python() -> str:
    return os.environ.get("VASTREAM_PYTHON") or sys.executable


def _workspace() -> str:
    return os.environ.get("VASTREAM_WORKSPACE") or str(Path(conf.get("core", "dags_folder")).parent)
