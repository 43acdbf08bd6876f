"""Calls the API as its users do, and reads only strict JSON."""

from pydantic_core import from_json

from services.api.app import PREFIX


class Client:
    def __init__(self, http):
        self.http = http

    def get(self, path, expected=200, **query):
        return _read(self.http.get(PREFIX + path, query_string=query), expected)

    def post(self, path, json=None, expected=200, **request):
        return _read(self.http.post(PREFIX + path, json=json, **request), expected)

    def walk(self, path, **query):
        found, page = [], ""
        while page is not None:
            reply = self.get(path, **query, page=page)
            assert len(reply["items"]) == query["limit"] or reply["next"] is None
            found, page = found + reply["items"], reply["next"]
        return found


def _read(reply, expected):
    assert reply.status_code == expected, reply.text
    found = from_json(reply.data, allow_inf_nan=False)
    if expected == 200:
        return found
    assert list(found) == ["error"]
    assert ("Retry-After" in reply.headers) == (expected in (429, 503))
    return found["error"]
