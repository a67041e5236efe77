"""A wait that an event cuts short."""

import asyncio
import contextlib


async def pause(wake: asyncio.Event, seconds: float) -> None:
    with contextlib.suppress(TimeoutError):
        await asyncio.wait_for(wake.wait(), seconds)
