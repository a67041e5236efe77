"""All routes of the Events API."""

from wakeline_api.openmetadata.errors import render_error
from wakeline_api.openmetadata.paths import PREFIX
from wakeline_api.routing import Dialect, routes_in
from wakeline_schemas.subscriptions.replies import ErrorMessage

OPENMETADATA = Dialect(
    "OpenMetadata",
    prefixes=(PREFIX,),
    routes=routes_in("wakeline_api.openmetadata"),
    render_error=render_error,
    error_reply=ErrorMessage,
)
