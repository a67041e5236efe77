"""What the worker and the API have in common as processes: logs, a port and signals."""

import asyncio
import os
import signal
from collections.abc import Callable
from typing import Literal, Protocol

import structlog
import uvloop
from aiohttp import web

from wakeline.logs import configure_logs
from wakeline.tuning import collect_garbage_rarely, reuse_freed_memory
from wakeline_schemas.errors import WakelineError
from wakeline_schemas.limits import MAX_NAME_CHARS, MAX_TOKEN_BYTES
from wakeline_schemas.settings import Settings
from wakeline_tools.environment import load_settings

log = structlog.get_logger()

# Room for a namespace and a name of the greatest length, percent-encoded.
_MAX_URL_BYTES = 2 * 12 * MAX_NAME_CHARS + 8_192


class Process(Protocol):
    app: web.Application

    async def run(self, stopping: asyncio.Event) -> None: ...


def run_process(make: Callable[[Settings], Process], port_setting: Literal["port", "worker_port"]) -> None:
    reuse_freed_memory()
    settings = load_settings()
    configure_logs(settings.log_level)
    uvloop.run(_serve(make, settings, port_setting))


async def _serve(make: Callable[[Settings], Process], settings: Settings, port_setting: str) -> None:
    process = make(settings)
    host, port, stopping = settings.host, getattr(settings, port_setting), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    # Bodies are inflated by our own code, under a limit.
    runner = web.AppRunner(
        process.app,
        access_log=None,
        auto_decompress=False,
        max_line_size=_MAX_URL_BYTES,
        max_field_size=2 * MAX_TOKEN_BYTES,  # so that a token somewhat too long gets our own refusal
        shutdown_timeout=10,
        keepalive_timeout=settings.idle_timeout_seconds,  # also ends a connection whose headers never finish
    )
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            setting = f"WAKELINE_{port_setting.upper()}"
            raise WakelineError(f"Cannot listen on {host}:{port}: {cause}. Change {setting}.") from None
        log.info("listening", host=host, port=runner.addresses[0][1])
        collect_garbage_rarely()
        await process.run(stopping)
    finally:
        await runner.cleanup()
