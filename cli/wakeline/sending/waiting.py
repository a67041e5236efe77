"""Waits until sent events are processed or failed."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import Callable, Collection

from wakeline.client import NATIVE, ApiClient
from wakeline.output import counted
from wakeline_schemas.errors import WakelineError

_IDS_PER_REQUEST = 1000
_POLL_SECONDS = 0.1


async def statuses_of(client: ApiClient, ids: list[str]) -> dict[str, str]:
    reply = await client.post(f"{NATIVE}/events/statuses", {"ids": ids}, repeatable=True)
    return dict(reply["statuses"])


async def wait_until_finished(
    client: ApiClient, ids: Collection[str], on_finished: Callable[[int], None], patience_seconds: float
) -> Counter[str]:
    """Counts the events by their final status. Gives up when none finishes for `patience_seconds`."""
    finished: Counter[str] = Counter()
    waiting = deque(ids)
    moved_at = time.monotonic()
    while waiting:
        asked = [waiting.popleft() for _ in range(min(len(waiting), _IDS_PER_REQUEST))]
        statuses = await statuses_of(client, asked)
        unfinished = [event_id for event_id in asked if statuses.get(event_id, "pending") == "pending"]
        finished.update(status for status in statuses.values() if status != "pending")
        waiting.extend(unfinished)
        if len(unfinished) < len(asked):
            on_finished(len(asked) - len(unfinished))
            moved_at = time.monotonic()
        elif time.monotonic() - moved_at > patience_seconds:
            raise WakelineError(
                f"Still waiting for {len(waiting):,} of {counted(len(ids), 'event')}, and none has moved "
                f"for {patience_seconds:g} s. All were sent; check that `wakeline worker` runs on the same "
                "topic and database."
            )
        if unfinished:
            await asyncio.sleep(_POLL_SECONDS)
    return finished
