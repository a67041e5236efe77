"""Polling against a deadline."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def eventually(condition: Callable[[], T], timeout: float = 60) -> T:
    """The first truthy value of `condition`."""
    __tracebackhide__ = True
    deadline, pause = time.monotonic() + timeout, 0.01
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"{condition.__qualname__} still gives {value!r} after {timeout} s")
        time.sleep(pause)
        pause = min(1.5 * pause, 0.1)
    return value
