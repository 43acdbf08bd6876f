"""Loads code from the user's workspace, and makes a new one."""

import importlib
import importlib.util
import re
import shutil
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from threading import RLock
from types import ModuleType
from typing import Any

from vastream.core.config import CONFIG_FILE, built_in_workspace, workspace
from vastream.core.errors import InputError
from vastream.core.pipeline import Pipeline

FOLDERS = ("pipelines", "dags", "dashboards", "services")
AGGREGATES = "aggregates.py"

# It also names a stream, a page and DAGs.
_NAME = re.compile(r"[a-z][a-z0-9_]{0,39}")
_TAKEN = (
    *("alerts", "api", "assets", "cameras", "csv", "explore", "follow", "health", "metrics", "reports"),
    *("sources", "sql", "system", "team", "workflows"),
)
_loading = RLock()


def pipeline_files() -> dict[str, Path]:
    """By name: those of the workspace, and the built-in ones that it does not replace."""
    return {file.stem: file for root in _roots() for file in root.glob("pipelines/[!_.]*.py")}


def code_digest(name: str = "") -> str:
    """Of one pipeline's file or of all, with the files beside them whose names begin with _."""
    files = sorted(file for root in _roots() for file in root.glob("pipelines/[!.]*.py"))
    wanted = (each for each in files if name in ("", each.stem) or each.stem.startswith("_"))
    return sha256(b"".join(each.read_bytes() for each in wanted)).hexdigest()[:16]


def pipeline_module(name: str) -> ModuleType:
    if name not in (files := pipeline_files()):
        raise InputError(
            f'there is no pipeline "{name}". The pipelines are: {", ".join(sorted(files))}. '
            "For one of your own, run this in its workspace, or name that in VASTREAM_WORKSPACE."
        )
    if not _NAME.fullmatch(name):
        problem = (
            "name a pipeline's file with up to 40 lower-case letters, digits and _, starting with a letter."
        )
        raise InputError(problem, file=str(files[name]))
    if name in _TAKEN:
        raise InputError(
            f"the dashboard uses /{name} itself. Give the file another name.", file=str(files[name])
        )
    with _loading, _importing():
        return _run_once(f"pipelines.{name}", files[name])


def load_pipeline(name: str) -> Pipeline[Any]:
    """The `pipeline` that pipelines/NAME.py defines, in the workspace or else among the built-in ones."""
    pipeline = getattr(module := pipeline_module(name), "pipeline", None)
    if not isinstance(pipeline, Pipeline) or pipeline.name != name:
        raise InputError(f'it must define pipeline = Pipeline(name="{name}", ...).', file=module.__file__)
    return pipeline


def load_aggregates() -> None:
    """Those that the workspace's aggregates.py defines, if there is one."""
    if (file := workspace() / AGGREGATES).is_file():
        with _loading, _importing():
            _run_once(file.stem, file)


def workspace_module(name: str) -> ModuleType:
    """Import a module of the workspace, such as `services.web`."""
    with _importing():
        return importlib.import_module(name)


def init_workspace(folder: Path | str) -> list[Path]:
    """Copy the built-in workspace out for editing, keeping any file already there. Gives the files made."""
    folder, source, made = Path(folder), built_in_workspace(), []
    try:
        for file in sorted(file for name in FOLDERS for file in (source / name).rglob("*")):
            copy = folder / file.relative_to(source)
            if file.is_file() and "__pycache__" not in file.parts and not copy.exists():
                copy.parent.mkdir(parents=True, exist_ok=True)
                made.append(shutil.copyfile(file, copy))
        if not (config := folder / CONFIG_FILE).exists():
            config.write_text('# "lab" uses the servers of: vastream lab up\nprofile = "laptop"\n')
            made.append(config)
    except OSError as error:
        problem = f"cannot make a workspace here: {error.strerror}. Choose another folder."
        raise InputError(problem, file=str(folder)) from None
    return made


def _roots() -> list[Path]:
    """Later ones take precedence."""
    return [built_in_workspace(), workspace()]


def _run_once(name: str, file: Path) -> ModuleType:
    if getattr(sys.modules.get(name), "__file__", None) != str(file):
        spec = importlib.util.spec_from_file_location(name, file)
        assert spec is not None
        assert spec.loader is not None
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


@contextmanager
def _importing() -> Iterator[None]:
    """Put the workspace on the path, and report a failure at the workspace's own line."""
    roots = [str(root) for root in reversed(_roots())]
    sys.path[:] = dict.fromkeys([*roots, *sys.path])
    try:
        yield
    except SyntaxError as error:
        raise InputError(f"SyntaxError: {error.msg}", file=error.filename, line=error.lineno) from error
    except (Exception, SystemExit) as error:
        folders = tuple(str(Path(root, name)) for root in roots for name in (*FOLDERS, AGGREGATES))
        ours = [at for at in traceback.extract_tb(error.__traceback__) if at.filename.startswith(folders)]
        file, line = (ours[-1].filename, ours[-1].lineno) if ours else (roots[0], None)
        raise InputError(f"{type(error).__name__}: {error}", file=file, line=line) from error
