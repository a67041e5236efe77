"""All Matillion routes."""

from wakeline_api.matillion.errors import MEDIA_TYPE, MatillionProblem, render_error
from wakeline_api.matillion.events import PATHS, list_events
from wakeline_api.routing import Dialect

MATILLION = Dialect(
    "Matillion",
    prefixes=PATHS,
    routes=[list_events],
    render_error=render_error,
    error_reply=MatillionProblem,
    error_media_type=MEDIA_TYPE,
)
