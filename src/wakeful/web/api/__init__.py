"""The JSON API: each operation of `Wakeful`, answered with the views that `--json` prints."""

from importlib.metadata import version

from litestar import Router
from litestar.openapi import OpenAPIConfig
from litestar.openapi.plugins import JsonRenderPlugin
from litestar.openapi.spec import Components, OpenAPIFormat, OpenAPIType, Schema, SecurityScheme
from litestar.plugins import OpenAPISchemaPlugin
from litestar.typing import FieldDefinition

from wakeful.views import Date, Instant
from wakeful.web.api import channels, files, jobs, memory, missions, reports, reviews, runs
from wakeful.web.refusals import AnyRequest


class _Request(AnyRequest):
    async def body(self) -> bytes:
        """With no body, no field is given."""
        return await super().body() or b"{}"


class TimeSchemas(OpenAPISchemaPlugin):
    """Gives the views' times and dates, which are strings, their formats in OpenAPI."""

    def is_plugin_supported_field(self, field_definition: FieldDefinition) -> bool:
        return field_definition.raw in (Instant, Date)

    def to_openapi_schema(
        self, field_definition: FieldDefinition, schema_creator: object
    ) -> Schema:
        return Schema(type=OpenAPIType.STRING, format=OpenAPIFormat(field_definition.metadata[0]))


API = Router(
    "/api",
    request_class=_Request,
    route_handlers=[
        Router("/", route_handlers=part.ROUTES, tags=[part.__name__.rpartition(".")[2]])
        for part in (jobs, runs, reviews, missions, files, reports, channels, memory)
    ],
)

OPENAPI = OpenAPIConfig(
    title="wakeful",
    version=version("wakeful"),
    path="/api/openapi.json",
    render_plugins=[JsonRenderPlugin(path="/")],
    use_handler_docstrings=True,
    components=Components(security_schemes={"token": SecurityScheme("http", scheme="bearer")}),
    security=[{"token": []}],
)
