"""All Matillion routes."""

from wakeline_api.matillion.errors import MEDIA_TYPE, MatillionProblem, render_error
from wakeline_api.matillion.events import MatillionPage, MatillionQuery, list_events
from wakeline_api.routing import Dialect, Route

# Matillion's base URL ends in /dpc, which a client may or may not keep.
_PATHS = ("/v1/lineage/events", "/dpc/v1/lineage/events")

MATILLION = Dialect(
    "Matillion",
    prefixes=_PATHS,
    routes=[Route("GET", path, list_events, "read", MatillionPage, query=MatillionQuery) for path in _PATHS],
    render_error=render_error,
    error_reply=MatillionProblem,
    error_media_type=MEDIA_TYPE,
)
