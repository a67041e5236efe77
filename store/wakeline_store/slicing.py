"""Long computations pause now and then, so that writes, heartbeats and other requests go on beside them."""

import asyncio
import sys
import time
from collections.abc import AsyncIterator, Iterable
from typing import TypeVar

Item = TypeVar("Item")

_SLICE_SECONDS = 0.002


def hand_over_promptly() -> None:
    """Lets the driver's threads run between slices.

    A thread asks for the interpreter only after it has waited a whole interval without a pause in the
    other. With an interval longer than a slice it never asks, and MongoDB idles until we are done.
    """
    sys.setswitchinterval(_SLICE_SECONDS / 10)


async def in_slices(items: Iterable[Item]) -> AsyncIterator[Item]:
    slice_end = time.monotonic() + _SLICE_SECONDS
    for item in items:
        yield item
        if time.monotonic() > slice_end:
            await asyncio.sleep(0)
            slice_end = time.monotonic() + _SLICE_SECONDS
