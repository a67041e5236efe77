"""All native routes."""

from wakeline_api.native.errors import render_error
from wakeline_api.native.paths import PREFIX
from wakeline_api.routing import Dialect, routes_in
from wakeline_schemas.records import ErrorReply

NATIVE = Dialect(
    "wakeline",
    prefixes=(PREFIX, "/api/v1/lineage"),
    routes=routes_in("wakeline_api.native"),
    render_error=render_error,
    error_reply=ErrorReply,
)
