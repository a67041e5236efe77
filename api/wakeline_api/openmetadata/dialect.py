"""All routes of the Events API. The router prefers a fixed word to a variable, whatever their order."""

from wakeline_api.openmetadata import change_events, destinations, offsets, outcomes, reading, saving
from wakeline_api.openmetadata.errors import render_error
from wakeline_api.openmetadata.paths import PREFIX
from wakeline_api.routing import Dialect
from wakeline_schemas.subscriptions.replies import ErrorMessage

OPENMETADATA = Dialect(
    "OpenMetadata",
    prefixes=(PREFIX,),
    routes=[
        route
        for module in (change_events, reading, saving, destinations, offsets, outcomes)
        for route in module.ROUTES
    ],
    render_error=render_error,
    error_reply=ErrorMessage,
)
