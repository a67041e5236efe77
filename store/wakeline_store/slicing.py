"""Long computations pause now and then, so that writes, heartbeats and other requests go on beside them."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable
from typing import TypeVar

Item = TypeVar("Item")

_SLICE_SECONDS = 0.002


async def in_slices(items: Iterable[Item]) -> AsyncIterator[Item]:
    slice_end = time.monotonic() + _SLICE_SECONDS
    for item in items:
        yield item
        if time.monotonic() > slice_end:
            await asyncio.sleep(0)
            slice_end = time.monotonic() + _SLICE_SECONDS
