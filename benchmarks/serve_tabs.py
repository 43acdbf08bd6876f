"""Open dashboards, as the server meets them: each makes the requests that the page makes in a browser."""

import gzip
import json
import random
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from time import perf_counter, sleep
from typing import Any
from urllib.parse import urlsplit

from dashboards.shell.frame import PULSE_MILLISECONDS
from dashboards.shell.sharing import CALLBACKS

_HEALTH_SECONDS = 3
_HEADERS = {"Content-Type": "application/json", "Accept-Encoding": "gzip"}


class Tab:
    """An update lasts from the beat that brings a new scene until every panel's content has come.

    Its client is the lightest there is, since all tabs share the server's cores, as browsers would not.
    """

    def __init__(self, url: str, address: dict[str, Any]) -> None:
        self._connection = HTTPConnection(urlsplit(url).netloc, timeout=120)
        self.updates, self.bytes = list[float](), 0
        self._values: dict[tuple[str, str], Any] = {("address", "data"): address}
        self._ids: list[Any] = []
        callbacks = json.loads(self._ask("/_dash-dependencies"))
        served = [each for each in callbacks if not each["clientside_function"]]
        (self._beat,) = (
            each for each in served if {"id": "pulse", "property": "n_intervals"} in each["inputs"]
        )
        self._of_scene = [each for each in served if {"id": "scene", "property": "data"} in each["inputs"]]

    def watch(self, seconds: float, settling: float) -> None:
        """The page's first drawing is no update."""
        sleep(random.uniform(0, PULSE_MILLISECONDS / 1_000))
        opened, beats = perf_counter(), 0
        with closing(self._connection):
            while (began := perf_counter()) < opened + settling + seconds:
                self._values["pulse", "n_intervals"] = (beats := beats + 1)
                if "scene" in self._call(self._beat):
                    for each in filter(self._is_on_the_page, self._of_scene):
                        self._call(each)
                    if began > opened + settling:
                        self.updates.append(perf_counter() - began)
                if beats % _HEALTH_SECONDS == 0:
                    self._ask("/health")
                sleep(random.uniform(0.5, 1.5) * PULSE_MILLISECONDS / 1_000)

    def _ask(self, path: str, body: object = None) -> bytes:
        self._connection.request(
            "POST" if body else "GET", path, json.dumps(body).encode() if body else None, _HEADERS
        )
        reply = self._connection.getresponse()
        content = reply.read()
        if reply.status >= 400:
            raise RuntimeError(f"{path} gave {reply.status}: {content[:200]!r}")
        self.bytes += len(content)
        return gzip.decompress(content) if reply.getheader("Content-Encoding") else content

    def _call(self, callback: Any) -> dict[str, Any]:
        outputs = [self._spelled(each, value=False) for each in _outputs(callback)]
        request = {
            "output": callback["output"],
            "outputs": outputs if callback["output"].startswith("..") else outputs[0],
            **{
                part: [self._spelled(each, value=True) for each in callback[part]]
                for part in ("inputs", "state")
            },
        }
        reply = self._ask(CALLBACKS, request)
        # The browser's own work on the panels is no cost of the server's, so they are not parsed here.
        if callback is not self._beat and (at := reply.rfind(b'"drawn":')) >= 0:
            drawn, _ = json.JSONDecoder().raw_decode(reply[at + 8 :].decode())
            self._values["drawn", "data"] = drawn["data"]
            return {}
        changed: dict[str, Any] = json.loads(reply)["response"] if reply else {}
        self._values |= {(id, name): value for id, props in changed.items() for name, value in props.items()}
        if "body" in changed:
            self._ids = list(_ids_in(changed["body"]))
        return changed

    def _spelled(self, dependency: dict[str, str], *, value: bool) -> Any:
        id, name = _parsed(dependency["id"]), dependency["property"].partition("@")[0]
        if isinstance(id, dict) and ["ALL"] in id.values():
            found = [each for each in self._ids if isinstance(each, dict) and each.keys() == id.keys()]
            return [{"id": each, "property": name, **({"value": each} if value else {})} for each in found]
        known = {"value": self._values.get((dependency["id"], name))} if value else {}
        return {"id": id, "property": name, **known}

    def _is_on_the_page(self, callback: Any) -> bool:
        first = _parsed(_outputs(callback)[0]["id"])
        return first in self._ids or first == {"panel": ["ALL"]}


def _outputs(callback: Any) -> list[dict[str, str]]:
    parts = (each.rpartition(".") for each in callback["output"].strip(".").split("..."))
    return [{"id": id, "property": name} for id, _, name in parts]


def _parsed(id: str) -> Any:
    return json.loads(id) if id.startswith("{") else id


def _ids_in(part: Any) -> Iterator[Any]:
    if isinstance(part, dict):
        if "id" in part.get("props", ()):
            yield part["props"]["id"]
        part = list(part.values())
    for each in part if isinstance(part, list) else ():
        yield from _ids_in(each)


def watch(url: str, addresses: list[dict[str, Any]], seconds: float, settling: float = 5) -> list[Tab]:
    tabs = [Tab(url, address) for address in addresses]
    with ThreadPoolExecutor(len(tabs)) as threads:
        list(threads.map(lambda tab: tab.watch(seconds, settling), tabs))
    return tabs
