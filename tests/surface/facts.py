"""The public surface as it is now, read off the real commands, routes, settings and functions."""

import ast
import inspect
import re
import shlex
from dataclasses import fields, is_dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Protocol

import vastream
from tests.cli.tree import COMMANDS, ROOT, parsed
from vastream.core.config import VARIABLES
from vastream.tasks.workspace import load_pipeline, workspace_module

CHECKOUT = Path(__file__).parents[2]

# The Python names that the manual has, by their modules.
_NAMES = {
    "vastream": " ".join(vastream.__all__),
    "vastream.airflow": "VastreamOperator workflow_group",
    "vastream.core.config": "workspace",
    "vastream.core.dataset": "Dataset Sketch Progress",
    "vastream.core.errors": "InputError",
    "vastream.core.pipeline": "Pipeline Tables Demo",
    "vastream.core.records": "TIME Batch",
    "vastream.core.settings": "StreamSettings setting",
    "vastream.core.windows": "Window",
    "vastream.events.explain": "why",
    "vastream.events.places": "gather_clues locate",
    "vastream.sources.posts": "PostFormat read_posts",
    "vastream.sources.readings": "ReadingFormat read_readings read_stations",
    "vastream.sources.records": "read_records",
    "vastream.sources.simulator.gauges": "START GaugeSimulator",
    "vastream.sources.simulator.posts": "START PostSimulator",
    "vastream.tasks": "runs",
    "vastream.tasks.refine": "replay promote rollback discard",
    "vastream.tasks.runs": "launch follow decide",
}
NAMES = [f"{module}:{name}" for module, names in _NAMES.items() for name in names.split()]
# What those functions give, under the way by which users get at it.
_GIVEN = {
    "vastream.stream()": "vastream.notebook:StreamReader",
    "vastream.table()": "vastream.sql.continuous.building:Rows",
    "vastream.table()[]": "vastream.sql.continuous.building:Value",
    "vastream.sql()": "vastream.tasks.sql.query:Query",
    "vastream.sql().online()": "vastream.sql.online.run:Run",
    "vastream.sql().online()[]": "vastream.sql.online.step:Step",
    "vastream.sql().continuous()": "vastream.tasks.sql.continuous:Replay",
}
# Members that are the product's own business.
_INNER = {"alias", "columns", "cut", "given", "is_cut", "node", "of", "preparation", "tree"}
# The server's other routes are between it and its own pages.
_LINKED = ("/health", "/metrics", "/reports/", "/csv/")

_FILES = {
    "posts.csv": "time,text\n2024-03-04T12:00Z,flood\n2024-03-04T13:00Z,flood\n",
    "weir.csv": "time,ph\n2024-05-01T00:00Z,7\n2024-05-01T01:00Z,7.1\n",
    "t.csv": "a\n1\n2\n",
}
_BEFORE = [
    "events detect posts.csv --save",
    "rivers check weir.csv --save",
    "streams replay posts --set burst.min_ratio=6",
    "table import t.csv --name t",
]
_QUERY = '"SELECT avg(a) AS X FROM t JOIN t u USING (a)"'
_PRINTING = [
    *(f"events {each}" for each in ("read posts.csv", "detect posts.csv", "simulate --minutes 0")),
    *(f"events {each}" for each in ("settings", "why posts flood", "compare posts 1 2", "marks posts")),
    *(f"rivers {each} weir.csv" for each in ("read", "check", "classify")),
    *(f"rivers {each}" for each in ("export weir", "labels weir", "simulate --hours 0", "settings")),
    *(f"streams {each} posts" for each in ("metrics", "rejected", "versions", "decisions")),
    *(
        f"{each} list"
        for each in ("streams", "table", "query", "workflow", "feed", "camera", "user", "token")
    ),
    *("alert list", "alert channel list", "events list posts", "rivers faults weir"),
    *("streams results posts events", "table info t", "workflow list events_refine", "workflow status"),
    *("alert episodes", "alert check", "audit", "lab status", "doctor"),
    'sql "SELECT avg(a) AS X FROM t" --online',
    *(f"sql {_QUERY} {each}" for each in ("--continuous", "--continuous --analyze")),
]


def commands():
    for name, command in ({"": ROOT} | COMMANDS).items():
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        yield (name := f"vastream {name}".strip()) + "".join(f" {_argument(each)}" for each in arguments)
        for each in (each for each in command.params if each not in arguments):
            value = "" if each.is_flag else " VALUE" + "..." * each.multiple
            default = f" (default {each.default})" * (bool(value) and each.default not in (None, ""))
            for flag in (*each.opts, *each.secondary_opts):
                yield f"{name} {flag}{value}{default}{' (required)' * each.required}"
                yield from (f"{name} {flag} {choice}" for choice in each.type_descriptor.choices or ())


def _argument(argument):
    word = argument.metavar.strip("[].") + "..." * (argument.nargs == -1)
    return word if argument.required else f"[{word}]"


def outputs(run):
    """The header of each command's CSV."""
    for name, text in _FILES.items():
        Path(name).write_text(text)
    for line in _BEFORE:
        assert (ran := run(line)).code == 0, ran.err
    for line in _PRINTING:
        ran = run("", *shlex.split(line), "--format", "csv")
        assert ran.code == 0, ran.err
        yield from (f"vastream {line}: {field}" for field in ran.out.splitlines()[0].split(","))
    left = {name for name, each in COMMANDS.items() if any(it.name == "format" for it in each.params)}
    left -= {parsed(shlex.split(line))[0] for line in _PRINTING}
    # These two need a server or a feed.
    assert left == {"migrate", "feed add"}, f"Add a call of each new command to _PRINTING: {left}"


def routes():
    web, app = workspace_module("services.web"), workspace_module("dashboards.app")
    for rule in (each for each in web.server.url_map.iter_rules() if each.rule.startswith(_LINKED)):
        yield from (f"{method} {rule.rule}" for method in rule.methods - {"HEAD", "OPTIONS"})
    pages = [*(f"/{each.pipeline}" for each in app.PAGES), *(each.path for each in app.OVERVIEWS)]
    yield from (f"GET {each}" for each in (*pages, app.EXPLORE, app.SQL))
    schemas = web.api.api_doc["components"]["schemas"]
    for path, methods in web.api.api_doc["paths"].items():
        for method, operation in methods.items():
            yield (route := f"{method.upper()} {web.PREFIX}{path}")
            for each in (each for each in operation.get("parameters", ()) if each["in"] != "path"):
                yield f"{route} takes {each['in']} {each['name']}{' (required)' * each.get('required', 0)}"
            parts = {"takes": operation.get("requestBody", {}), "gives": operation["responses"]["200"]}
            for verb, part in parts.items():
                for media, content in part.get("content", {}).items():
                    yield f"{route} {verb} {media}"
                    yield from (f"{route} {verb} {each}" for each in _fields(content["schema"], schemas))


def _fields(schema, schemas, path=""):
    schema = schemas[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
    if "items" in schema:
        yield from _fields(schema["items"], schemas, f"{path}[]")
    for name, each in schema.get("properties", {}).items():
        yield f"{path}.{name}"
        yield from _fields(each, schemas, f"{path}.{name}")


def settings():
    yield from (f"vastream.toml {'.'.join(key)}, or {variable}" for variable, key in VARIABLES.items())
    for name in ("events", "rivers"):
        yield from (f"{name} {key}" for key in load_pipeline(name).settings.table()["key"])


def python():
    for name in NAMES:
        if name.startswith("vastream.airflow:"):
            yield _unimported(name)
        elif inspect.isclass(found := resolve_name(name.replace(".tasks:", ".tasks."))):
            yield from _members(name.replace(":", "."), found, made=True)
        else:
            yield name.replace(":", ".") + _signature(found)
    for way, name in _GIVEN.items():
        yield from _members(way, resolve_name(name), made=False)


def _members(name, kind, made):
    own = vars(kind)
    names = [each.name for each in fields(kind)] if is_dataclass(kind) else getattr(kind, "_fields", ())
    if made:
        is_written = "__init__" in own and not names and Protocol not in kind.__bases__
        yield name + (_signature(own["__init__"]) if is_written else "")
    yield from (
        f"{name}.{each}" for each in names if not each.startswith("_") and (made or each not in _INNER)
    )
    for each in (it for it in own if not it.startswith(("_", "model_")) and it not in {*names, *_INNER}):
        yield f"{name}.{each}{_signature(getattr(kind, each))}"


def _signature(function):
    """Without types, whose names may change. A default that is no plain value shows as ... ."""
    if not (inspect.isroutine(function) or function is vastream.sql):
        return ""
    plain = (str, int, float, tuple, type(None))
    parameters = [
        each.replace(
            annotation=each.empty,
            default=each.default if each.default is each.empty or isinstance(each.default, plain) else ...,
        )
        for each in inspect.signature(function).parameters.values()
        if each.name != "self"
    ]
    return str(inspect.Signature(parameters)).replace("=Ellipsis", "=...")


def _unimported(name):
    """Read from its source, since importing Airflow is slow and makes a folder in the user's home."""
    short = name.partition(":")[2]
    trees = (ast.parse(each.read_bytes()) for each in CHECKOUT.glob("vastream/airflow/*.py"))
    [node] = [node for tree in trees for node in tree.body if getattr(node, "name", "") == short]
    if isinstance(node, ast.ClassDef):
        [node] = [each for each in node.body if getattr(each, "name", "") == "__init__"]
    for each in (each for each in ast.walk(node.args) if isinstance(each, ast.arg)):
        each.annotation = None
    return f"{name.replace(':', '.')}({ast.unparse(node.args).removeprefix('self, ')})"


def imported_in_docs():
    files = [CHECKOUT / "README.md", *CHECKOUT.glob("docs/**/*.md"), CHECKOUT / "pipelines/_template.py"]
    text = "\n".join(each.read_text(encoding="utf-8") for each in files)
    found = re.findall(r"^(?:>>> )?from (vastream\S*) import ([\w, ]+)", text, re.MULTILINE)
    return {f"{module}.{name.strip()}" for module, names in found for name in names.split(",")}
