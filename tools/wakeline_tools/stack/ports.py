"""Ports on the loopback interface."""

import itertools
import random
import socket

from wakeline_schemas.errors import WakelineError

LOOPBACK = "127.0.0.1"

# Below the kernel's range for outgoing connections, which could take a port before its server binds it.
_RANGE = range(20_000, 32_000)
_candidates = itertools.cycle(random.SystemRandom().sample(_RANGE, len(_RANGE)))


def is_free(port: int) -> bool:
    with socket.socket() as probe:
        # As the servers do: connections that linger after a stop do not make a port busy.
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((LOOPBACK, port))
        except OSError:
            return False
    return True


def free_port(preferred: int | None = None) -> int:
    if preferred and is_free(preferred):
        return preferred
    for port in itertools.islice(_candidates, len(_RANGE)):
        if is_free(port):
            return port
    raise WakelineError(f"No port from {_RANGE.start} to {_RANGE.stop} is free on {LOOPBACK}. Free some.")


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((LOOPBACK, port)) == 0
