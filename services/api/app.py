"""The application that services/web.py mounts."""

from typing import Any

from flask import Response
from flask.json.provider import DefaultJSONProvider
from flask_openapi3.models.info import Info
from flask_openapi3.models.server import Server
from flask_openapi3.openapi import OpenAPI
from pydantic import BaseModel
from pydantic_core import from_json

from dashboards.shell.access import VIEWER, needs
from services.api import alerts, events, ingest, problems, rivers, sql, streams, updates, workflows
from services.api.shapes import Features
from vastream.sources.feeds.posted import MAX_BYTES

PREFIX = "/api/v1"

_ABOUT = """Streams, events, stations, readings, SQL, workflows, ingest and alerts.

Times are ISO 8601 in UTC. A range includes its start and excludes its end. NaN and infinity are null.
While a reply has a `next`, send the request again with that as its `page`."""


class _Json(DefaultJSONProvider):
    def loads(self, s: str | bytes, **kwargs: Any) -> Any:
        """Python's own reader lets in half a surrogate pair, and nesting that overflows its stack."""
        return from_json(s, allow_inf_nan=False)


class _Api(OpenAPI):
    json_provider_class = _Json

    def make_response(self, rv: Any) -> Response:
        """A route may give a model."""
        if isinstance(rv, BaseModel):
            rv = Response(rv.model_dump_json(), mimetype=getattr(rv, "media_type", "application/json"))
        return super().make_response(rv)

    def generate_spec_json(self) -> None:
        """The library takes every model for plain JSON, and ends each line of a docstring with a tag."""
        super().generate_spec_json()  # type: ignore[no-untyped-call]
        for path, methods in self.spec_json["paths"].items():
            for operation in methods.values():
                operation["description"] = operation.get("description", "").replace("<br/>", " ")
                if path.endswith(".geojson"):
                    content = operation["responses"]["200"]["content"]
                    content[Features.media_type] = content.pop("application/json")


api = _Api(
    __name__,
    info=Info(title="vastream", version="1", description=_ABOUT),
    servers=[Server(url=PREFIX)],
    security_schemes={"token": {"type": "http", "scheme": "bearer"}},
    # The second stands for a server at which nobody has to sign in.
    openapi_extensions={"security": [{"token": []}, {}]},
    validation_error_status=400,
    validation_error_model=problems.Problem,
    validation_error_callback=problems.of_validation,
    doc_ui=False,
    static_folder=None,
)
api.config["MAX_CONTENT_LENGTH"] = MAX_BYTES
api.url_map.merge_slashes = False
api.register_error_handler(Exception, problems.of_error)
for module in (streams, events, rivers, sql, workflows, ingest, alerts, updates):
    api.register_api(module.routes)


@api.get("/openapi.json", doc_ui=False)
@needs(VIEWER)
def document() -> dict[str, Any]:
    return api.api_doc
