"""Where data and the workspace are, and the deployment that files and variables describe."""

import getpass
import os
import tomllib
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from vastream.core.deployment import Deployment
from vastream.core.errors import InputError
from vastream.core.home import home as home

CONFIG_FILE = "vastream.toml"

Key = tuple[str, ...]


def _keys(model: type[BaseModel]) -> list[Key]:
    found: list[Key] = []
    for name, field in model.model_fields.items():
        table = field.annotation
        if isinstance(table, type) and issubclass(table, BaseModel):
            found += [(name, *key) for key in _keys(table)]
        elif not field.exclude:
            found.append((name,))
    return found


VARIABLES = {f"VASTREAM_{'_'.join(key).upper()}": key for key in _keys(Deployment)}


def login() -> str:
    """The user's name. Empty where there is none, as in some containers."""
    with suppress(KeyError, OSError):
        return getpass.getuser()
    return ""


@cache
def built_in_workspace() -> Path:
    package = Path(__file__).parents[1]
    return package / "_workspace" if (package / "_workspace").is_dir() else package.parent


def workspace() -> Path:
    """The folder that holds pipelines/, dashboards/ and services/."""
    if named := os.environ.get("VASTREAM_WORKSPACE"):
        folder = Path(named).expanduser().absolute()
        if not folder.is_dir():
            raise InputError(f"VASTREAM_WORKSPACE is {named}, which is no folder. Run vastream init.")
        return folder
    return Path.cwd() if Path(CONFIG_FILE).is_file() else built_in_workspace()


def lab_addresses() -> Path:
    """Where `vastream lab up` notes the addresses of the servers that it runs."""
    return home() / "lab" / "addresses.toml"


def served_address() -> Path:
    """Where `vastream serve` notes the address that it has."""
    return home() / "served-at"


def dashboard_url() -> str:
    """For links from elsewhere, without a final slash."""
    return (deployment().web.url or _text(served_address()) or "http://127.0.0.1:8050").rstrip("/")


def deployment() -> Deployment:
    """Each value from its variable, else from the workspace's file, else from the lab's, else the default."""
    files = tuple((str(file), _text(file)) for file in (lab_addresses(), workspace() / CONFIG_FILE))
    return _read(files, tuple((name, value) for name in VARIABLES if (value := os.environ.get(name))))


def _text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except (FileNotFoundError, NotADirectoryError):
        return ""
    except (OSError, ValueError) as error:
        raise InputError(f"cannot be read as TOML in UTF-8: {error}.", file=str(file)) from None


@lru_cache(maxsize=8)
def _read(files: tuple[tuple[str, str], ...], variables: tuple[tuple[str, str], ...]) -> Deployment:
    given = {key: (value, file) for file, text in files for key, value in _values_in(file, text).items()}
    given |= {VARIABLES[name]: (value, name) for name, value in variables}
    tables: dict[str, Any] = {}
    for (*table, name), (value, _) in given.items():
        (tables.setdefault(table[0], {}) if table else tables)[name] = value
    try:
        return Deployment.model_validate(tables)
    except ValidationError as error:
        # The value is left out, since it may be or hold a password.
        first = error.errors()[0]
        key = tuple(map(str, first["loc"][:2]))
        cure = first["msg"].removeprefix("Value error, ").replace("Input should", "it should")
        source = given[key][1] if key in given else None
        raise InputError(f"{'.'.join(key)} is wrong: {cure}.", file=source) from None


def _values_in(file: str, text: str) -> dict[Key, object]:
    try:
        written = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"cannot be read as TOML in UTF-8: {error}.", file=file) from None
    values: dict[Key, object] = {}
    for name, value in written.items():
        table = value if isinstance(value, dict) else None
        values |= {(name,): value} if table is None else {(name, key): each for key, each in table.items()}
    for key, value in values.items():
        if key not in VARIABLES.values():
            near = [".".join(each) for each in VARIABLES.values() if each[0] == key[0]]
            known = ", ".join(near or dict.fromkeys(each[0] for each in VARIABLES.values()))
            raise InputError(f'unexpected key "{".".join(key)}". There are: {known}.', file=file)
        if key[-1].endswith("_file") and isinstance(value, str) and value:
            values[key] = str(Path(file).parent / Path(value).expanduser())
    return values
