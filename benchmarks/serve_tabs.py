"""Open dashboards, as the server meets them: each makes the requests that the page makes in a browser."""

import asyncio
import json
import random
from collections.abc import Iterator
from time import perf_counter
from typing import Any

import httpx

from dashboards.shell.frame import PULSE_MILLISECONDS
from dashboards.shell.sharing import CALLBACKS

_HEALTH_SECONDS = 3


class Tab:
    """An update lasts from the beat that brings a new scene until every panel's content has come."""

    def __init__(self, client: httpx.AsyncClient, callbacks: list[Any], address: dict[str, Any]) -> None:
        self._client, self.updates, self.bytes = client, list[float](), 0
        self._values: dict[tuple[str, str], Any] = {("address", "data"): address}
        self._ids: list[Any] = []
        served = [each for each in callbacks if not each["clientside_function"]]
        (self._beat,) = (
            each for each in served if {"id": "pulse", "property": "n_intervals"} in each["inputs"]
        )
        self._of_scene = [each for each in served if {"id": "scene", "property": "data"} in each["inputs"]]

    async def watch(self, seconds: float, settling: float) -> None:
        """The page's first drawing is no update."""
        await asyncio.sleep(random.uniform(0, PULSE_MILLISECONDS / 1_000))
        opened, beats = perf_counter(), 0
        while (began := perf_counter()) < opened + settling + seconds:
            self._values["pulse", "n_intervals"] = (beats := beats + 1)
            if "scene" in await self._call(self._beat):
                await asyncio.gather(
                    *(self._call(each) for each in self._of_scene if self._is_on_the_page(each))
                )
                if began > opened + settling:
                    self.updates.append(perf_counter() - began)
            if beats % _HEALTH_SECONDS == 0:
                await self._client.get("/health")
            await asyncio.sleep(PULSE_MILLISECONDS / 1_000)

    async def _call(self, callback: Any) -> dict[str, Any]:
        outputs = [self._spelled(each, value=False) for each in _outputs(callback)]
        request = {
            "output": callback["output"],
            "outputs": outputs if callback["output"].startswith("..") else outputs[0],
            **{
                part: [self._spelled(each, value=True) for each in callback[part]]
                for part in ("inputs", "state")
            },
        }
        reply = (await self._client.post(CALLBACKS, json=request)).raise_for_status()
        self.bytes += len(reply.content)
        # The browser's own work on the panels is no cost of the server's, so they are not parsed here.
        if callback is not self._beat and (at := reply.content.rfind(b'"drawn":')) >= 0:
            self._values["drawn", "data"] = json.JSONDecoder().raw_decode(reply.content[at + 8 :].decode())[
                0
            ]["data"]
            return {}
        changed: dict[str, Any] = reply.json()["response"] if reply.content else {}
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
    async def run() -> list[Tab]:
        clients = [httpx.AsyncClient(base_url=url, timeout=120) for _ in addresses]
        callbacks = (await clients[0].get("/_dash-dependencies")).json()
        tabs = [Tab(client, callbacks, address) for client, address in zip(clients, addresses, strict=True)]
        await asyncio.gather(*(each.watch(seconds, settling) for each in tabs))
        await asyncio.gather(*(each.aclose() for each in clients))
        return tabs

    return asyncio.run(run())
