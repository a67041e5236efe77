"""Sets the interpreter and the C library up for a long-running process."""

import ctypes
import gc
import platform

from wakeline_schemas.limits import MIB

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def reuse_freed_memory() -> None:
    """Call it before any thread starts."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_ARENA_MAX, 1)  # each of the driver's threads would else keep a heap of its own
        # Or each batch would fault in the pages that the last one gave back.
        mallopt(_M_MMAP_THRESHOLD, 16 * MIB)
        mallopt(_M_TRIM_THRESHOLD, 64 * MIB)


def collect_garbage_rarely() -> None:
    """Call it after start-up. Batches allocate many short-lived objects and few cycles."""
    gc.freeze()
    gc.set_threshold(200_000, 20, 20)
