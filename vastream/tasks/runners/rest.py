"""Requests to Airflow's REST API, signed in."""

import json
from collections.abc import Iterator
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any
from urllib.parse import quote, urlencode

from vastream.core.deployment import Airflow
from vastream.core.errors import Unreachable, VastreamError

# The most that Airflow gives at once, unless it is configured otherwise.
PAGE = 100
TIMEOUT_SECONDS = 20

_tokens: dict[Airflow, str] = {}


class Missing(VastreamError):
    """Airflow has no such thing."""


def request(server: Airflow, method: str, *path: object, body: Any = None, **query: Any) -> Any:
    given = urlencode({key: value for key, value in query.items() if value is not None}, doseq=True)
    address = f"/api/v2/{'/'.join(quote(str(part), safe='') for part in path)}?{given}"
    status, answer = (
        _send(server, method, address, body, _tokens[server]) if server in _tokens else (401, None)
    )
    # A token lasts a day, and one signed with another key is answered with 403.
    if status in (401, 403):
        _tokens[server] = _sign_in(server)
        status, answer = _send(server, method, address, body, _tokens[server])
    if status >= 400:
        detail = answer.get("detail", answer) if isinstance(answer, dict) else f"HTTP {status}"
        if status in (502, 503, 504):
            raise server.silent(detail)
        raise Missing(str(detail)) if status == 404 else server.failure(detail)
    return answer


def listed(server: Airflow, key: str, *path: object, most: int = 10_000, **query: Any) -> Iterator[Any]:
    """The entries under `key`, page after page."""
    seen = 0
    while True:
        page = request(server, "GET", *path, limit=min(PAGE, most - seen), offset=seen, **query)
        yield from page[key]
        seen += len(page[key])
        if not page[key] or seen >= min(most, page["total_entries"]):
            return


def check(server: Airflow, part: str = "") -> str:
    """Say what the API server is, or one of the services behind it. Raises if that is not well."""
    if not part:
        request(server, "GET", "dags", limit=1)
        return f"Airflow {request(server, 'GET', 'version')['version']}"
    if request(server, "GET", "monitor", "health")[part.replace("-", "_")]["status"] != "healthy":
        raise Unreachable(f"Airflow's {part} has not been heard from.")
    return f"Airflow's {part}"


def require_dags(server: Airflow) -> None:
    if not request(server, "GET", "dags", limit=1, tags="vastream")["total_entries"]:
        for error in listed(server, "import_errors", "importErrors"):
            if error["filename"].endswith("workflows.py"):
                raise VastreamError(
                    f"Airflow cannot load {error['filename']}:\n{error['stack_trace'][-1_500:]}"
                )
        raise Unreachable("Airflow has not loaded vastream's DAGs.")


def _sign_in(server: Airflow) -> str:
    status, answer = _send(
        server, "POST", "/auth/token", {"username": server.user, "password": server.secret}, ""
    )
    if status in (400, 401, 403):
        raise server.refusal()
    if status >= 500:
        raise server.silent(f"HTTP {status}")
    if not isinstance(answer, dict) or "access_token" not in answer:
        raise server.failure("it gave no token, so it may not be Airflow 3")
    return str(answer["access_token"])


def _send(server: Airflow, method: str, address: str, body: Any, token: str) -> tuple[int, Any]:
    """Straight to the server: no proxy and no redirect gets the password."""
    host, port = server.endpoints()[0]
    headers = {"Content-Type": "application/json", "Accept": "application/json"}
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    connection = (
        HTTPSConnection(host, port, timeout=TIMEOUT_SECONDS, context=server.context())
        if server.tls
        else HTTPConnection(host, port, TIMEOUT_SECONDS)
    )
    try:
        with closing(connection):
            connection.request(method, address, None if body is None else json.dumps(body), headers)
            response = connection.getresponse()
            text = response.read()
    except (OSError, HTTPException) as error:
        raise server.silent(error) from None
    try:
        return response.status, json.loads(text)
    except ValueError:
        return response.status, None
