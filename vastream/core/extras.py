"""What the core does not install, and how to get it into this very environment."""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import requires
from importlib.util import find_spec
from pathlib import Path

from vastream.core.errors import VastreamError


def requirements(extra: str) -> list[str]:
    """
    >>> requirements("airflow")[1:]
    ['asyncpg', 'psycopg[binary]']
    """
    parts = (each.replace('"', "'").partition(";") for each in requires("vastream") or ())
    return [wanted.strip() for wanted, _, marker in parts if f"extra == '{extra}'" in marker]


def cure(extra: str) -> str:
    """It names the extra's own packages: an index may give a stranger's package for the name vastream."""
    clone = Path(__file__).parents[2]
    if Path(sys.prefix).resolve() == (clone / ".venv").resolve():
        command = ["make", "-C", str(clone), "install"]
    elif find_spec("pip"):
        command = [sys.executable, "-m", "pip", "install", *requirements(extra)]
    else:
        command = ["uv", "pip", "install", "--python", sys.executable, *requirements(extra)]
    return f"Install the {extra} extra with: {shlex.join(command)}"


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Around the imports of an extra's packages."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise VastreamError(f"this needs {error.name}, which is not installed. {cure(extra)}") from None
