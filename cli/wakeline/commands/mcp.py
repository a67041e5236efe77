"""`wakeline mcp`."""

import signal
from importlib.util import find_spec

from wakeline_schemas.errors import WakelineError


async def mcp() -> None:
    """Serve the questions to an assistant, as read-only Model Context Protocol tools over stdio."""
    if find_spec("mcp") is None:
        raise WakelineError("`wakeline mcp` needs an extra: pip install 'wakeline[mcp]'.")

    from wakeline.assistant.server import server_of
    from wakeline.client import open_client

    # The SDK reads stdin in a thread, for which Ctrl-C would otherwise have to wait.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    async with open_client() as client:
        await server_of(client).run_stdio_async()
