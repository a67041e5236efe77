"""Reads ahead in a thread, so that a quiet pipe holds up neither what has arrived nor Ctrl-C."""

import asyncio
import threading
from collections.abc import AsyncIterator, Iterable

from wakeline_schemas.limits import MAX_BATCH_EVENTS, MIB

MAX_BATCH_BYTES = 4 * MIB

_POLL_SECONDS = 0.02


async def batches_of(messages: Iterable[bytes]) -> AsyncIterator[list[bytes]]:
    """Batches that fit one HTTP request; a larger message comes alone."""
    buffer = _BatchBuffer()
    threading.Thread(target=buffer.fill, args=(messages,), daemon=True).start()
    while True:
        finished = buffer.finished
        if batch := buffer.take():
            yield batch
        elif finished:
            break
        else:
            await asyncio.sleep(_POLL_SECONDS)
    if buffer.error:
        raise buffer.error


class _BatchBuffer:
    """Holds one batch; the reader waits while it is full."""

    def __init__(self) -> None:
        self.finished = False
        self.error: Exception | None = None
        self._batch: list[bytes] = []
        self._bytes = 0
        self._emptied = threading.Condition()

    def fill(self, messages: Iterable[bytes]) -> None:
        try:
            for message in messages:
                with self._emptied:
                    while not self._has_room_for(message):
                        self._emptied.wait()
                    self._batch.append(message)
                    self._bytes += len(message)
        except Exception as error:
            self.error = error
        finally:
            self.finished = True

    def take(self) -> list[bytes]:
        with self._emptied:
            batch, self._batch, self._bytes = self._batch, [], 0
            self._emptied.notify()
        return batch

    def _has_room_for(self, message: bytes) -> bool:
        fits = len(self._batch) < MAX_BATCH_EVENTS and self._bytes + len(message) <= MAX_BATCH_BYTES
        return fits or not self._batch
