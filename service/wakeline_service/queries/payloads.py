"""Facets are stored nowhere but in the payloads, so a detail view reads them from there."""

from typing import Any

from wakeline_schemas import jsontext
from wakeline_schemas.ids import Key
from wakeline_schemas.openlineage import Event, kind_of
from wakeline_store.events.reading import EventReader


async def reopen(events: EventReader, key: Key, generation: int) -> Event | None:
    """A processed event as its model; None if it is not stored, or no longer."""
    stored = await events.get(key, generation)
    value = jsontext.loads(stored.raw) if stored else None
    kind = kind_of(value)
    return None if kind is None else kind.model_validate(value)


def facet_in(facets: Any, name: str) -> Any:
    return facets.get(name) if isinstance(facets, dict) else None
