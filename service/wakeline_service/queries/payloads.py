"""Facets are stored nowhere but in the payloads, so a detail view reads them from there."""

from collections.abc import AsyncIterator, Iterable
from typing import Any

from wakeline_schemas import jsontext
from wakeline_schemas.ids import Key
from wakeline_schemas.openlineage import Event, RunEvent, kind_of
from wakeline_store.events.payloads import Payloads
from wakeline_store.events.reading import EventReader
from wakeline_store.graph.generation import Generation


async def reopen(events: EventReader, key: Key, generation: int) -> Event | None:
    """A processed event as its model; None if it is not stored, or no longer."""
    stored = await events.get(key, generation)
    return _model(stored.raw) if stored else None


async def reopen_run_events(
    generation: Generation, keys: Iterable[Key]
) -> AsyncIterator[tuple[Key, RunEvent]]:
    async for key, event in reopen_events(generation, keys):
        if isinstance(event, RunEvent):
            yield key, event


async def reopen_events(generation: Generation, keys: Iterable[Key]) -> AsyncIterator[tuple[Key, Event]]:
    """With one query, in any order."""
    if wanted := list(keys):
        async for key, raw in Payloads.of(generation).of_events(wanted):
            if event := _model(raw):
                yield key, event


def _model(raw: bytes) -> Event | None:
    value = jsontext.loads(raw)
    kind = kind_of(value)
    return None if kind is None else kind.model_validate(value)


def facet_in(facets: Any, name: str) -> Any:
    return facets.get(name) if isinstance(facets, dict) else None
