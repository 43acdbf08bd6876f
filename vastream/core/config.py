"""Where data and the workspace are, and which form each store takes."""

import os
import sys
import tomllib
from pathlib import Path

from vastream.core.errors import InputError

CONFIG_FILE = "vastream.toml"
ROLES = ("log", "hot", "archive", "series")
FORMS = ("embedded",)


def home() -> Path:
    """The data folder. It is made by the first write, not here."""
    if named := os.environ.get("VASTREAM_HOME"):
        return Path(named).expanduser().absolute()
    if sys.platform == "win32":
        data = os.environ.get("LOCALAPPDATA") or "~/AppData/Local"
    elif sys.platform == "darwin":
        data = "~/Library/Application Support"
    else:
        data = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
    return Path(data).expanduser() / "vastream"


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


def store_forms() -> dict[str, str]:
    """The form of each role: from its variable, else from the workspace's file, else embedded."""
    file = workspace() / CONFIG_FILE
    written, forms = _stores_in(file), {}
    for role in ROLES:
        variable = f"VASTREAM_STORES_{role.upper()}"
        form = os.environ.get(variable) or written.get(role, FORMS[0])
        if form not in FORMS:
            raise InputError(
                f'this version of vastream has no "{form}" form of the {role} store. Use "{FORMS[0]}".',
                file=variable if os.environ.get(variable) else str(file),
            )
        forms[role] = form
    return forms


def _stores_in(file: Path) -> dict[str, str]:
    try:
        config = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise InputError(f"cannot be read as TOML in UTF-8: {error}.", file=str(file)) from None
    stores = config.pop("stores", {})
    unknown = [*config, *(set(stores) - set(ROLES) if isinstance(stores, dict) else ["stores"])]
    if unknown:
        cure = f"The file has one table, [stores], with the keys {', '.join(ROLES)}."
        raise InputError(f'unexpected key "{unknown[0]}". {cure}', file=str(file))
    return dict(stores)
