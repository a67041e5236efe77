"""All Marquez routes."""

from wakeline_api.marquez.errors import MarquezError, MarquezFaults, render_error
from wakeline_api.marquez.paths import PREFIXES
from wakeline_api.routing import Dialect, routes_in

MARQUEZ = Dialect(
    "Marquez",
    prefixes=PREFIXES,
    routes=routes_in("wakeline_api.marquez"),
    render_error=render_error,
    error_reply=MarquezError | MarquezFaults,
    takes_trailing_slash=True,  # Marquez's own web UI has sent one
)
