"""Sets the interpreter and the C library up for a long-running process."""

import ctypes
import gc
import platform

_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Call it before any thread starts. Each of the driver's would else keep freed memory to itself."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def collect_garbage_rarely() -> None:
    """Call it after start-up. Batches allocate many short-lived objects and few cycles."""
    gc.freeze()
    gc.set_threshold(200_000, 20, 20)
