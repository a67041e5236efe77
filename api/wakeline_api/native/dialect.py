"""All native routes."""

from wakeline_api.native import (
    assets,
    caller,
    events,
    export,
    failures,
    feed,
    graph,
    ingest,
    relations,
    replays,
    runs,
    stats,
    upkeep,
)
from wakeline_api.native.errors import render_error
from wakeline_api.native.paths import PREFIX
from wakeline_api.routing import Dialect
from wakeline_schemas.records import ErrorReply

NATIVE = Dialect(
    "wakeline",
    prefixes=(PREFIX, "/api/v1/lineage"),
    routes=[
        *export.ROUTES,  # before /events/{id}
        *feed.ROUTES,
        *events.ROUTES,
        *failures.ROUTES,
        *replays.ROUTES,
        *assets.ROUTES,
        *relations.ROUTES,
        *runs.ROUTES,
        *graph.ROUTES,
        *ingest.ROUTES,
        *stats.ROUTES,
        *caller.ROUTES,
        *upkeep.ROUTES,
    ],
    render_error=render_error,
    error_reply=ErrorReply,
)
