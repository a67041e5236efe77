"""The clock."""

import time


def now() -> int:
    return time.time_ns() // 1_000
