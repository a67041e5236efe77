"""Rebuilding and pruning both run beside live ingest, but never beside each other."""

import contextlib
from collections.abc import AsyncIterator, Callable

from wakeline_schemas.errors import WakelineError
from wakeline_store.mongo.leases import Lease, Leases

LEASE_SECONDS = 10

# Told how many events were just dealt with.
OnProgress = Callable[[int], None]


class BusyError(WakelineError):
    pass


@contextlib.asynccontextmanager
async def sole_upkeep(leases: Leases) -> AsyncIterator[Lease]:
    async with leases.hold("upkeep", LEASE_SECONDS) as lease:
        if lease is None:
            raise BusyError("Another rebuild or prune is running. Try again when it has finished.")
        yield lease


def check_lease(lease: Lease) -> None:
    if lease.is_lost:
        raise BusyError("This process was stalled, and another took over its work. Run the command again.")
