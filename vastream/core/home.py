"""Where the data is. It imports nothing slow, since the shell asks at every Tab."""

import os
import sys
from pathlib import Path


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
