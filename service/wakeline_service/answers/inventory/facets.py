"""Reads single facets out of many payloads."""

import asyncio
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Set
from typing import Any, Literal, NamedTuple, TypeVar

from wakeline_lineage.parse.lineage_fields import io_facets_of, is_deleted, sorted_datasets
from wakeline_lineage.rules.state import AssetState
from wakeline_schemas import jsontext
from wakeline_schemas.ids import Key
from wakeline_schemas.limits import MAX_FACET_BYTES_PER_REPLY, MIB
from wakeline_schemas.masking import mask_facet
from wakeline_schemas.openlineage import Event, JobEvent, RunEvent
from wakeline_schemas.times import EventOrder, event_of
from wakeline_service.queries.payloads import facet_in, reopen_events
from wakeline_store.graph.generation import Generation

Owner = TypeVar("Owner", bound=Hashable)
# By name, masked, as JSON text: parsed, they would take many times the memory.
Facets = dict[str, bytes]
# "inputs" and "outputs" stand for a dataset's input and output facets.
Holder = Literal["run", "job", "dataset", "inputs", "outputs"]

_DELETED = b""


class Place(NamedTuple):
    order: EventOrder
    holder: Holder
    position: int  # among the event's sorted datasets
    name: str


class TooManyFacetsError(Exception):
    def __init__(self) -> None:
        super().__init__(f"The facets in this reply are over {MAX_FACET_BYTES_PER_REPLY // MIB} MiB.")


class FacetReader:
    """For one reply. With `only`, no payload is opened for another facet."""

    def __init__(self, generation: Generation, only: Set[str] | None) -> None:
        self._generation = generation
        self._only = only
        self._room = MAX_FACET_BYTES_PER_REPLY

    async def read(self, wanted: Mapping[Owner, Iterable[Place]]) -> defaultdict[Owner, Facets]:
        """For each owner, the latest facet of each name."""
        places = {
            owner: sorted(place for place in own if self._only is None or place.name in self._only)
            for owner, own in wanted.items()
        }
        by_event = defaultdict[Key, set[Place]](set)
        for place in (place for own in places.values() for place in own):
            by_event[event_of(place.order)].add(place)
        texts: dict[Place, bytes] = {}
        async for key, event in reopen_events(self._generation, by_event):
            for place, facet in _facets_at(event, by_event[key]):
                text = _DELETED if is_deleted(facet) else jsontext.dumps(mask_facet(place.name, facet))
                texts[place] = text
                self._room -= len(text)
            if self._room < 0:
                raise TooManyFacetsError
            await asyncio.sleep(0)
        found = defaultdict[Owner, Facets](dict)
        for owner, own in places.items():
            latest = {place.name: texts[place] for place in own if place in texts}
            found[owner] = {name: text for name, text in sorted(latest.items()) if text != _DELETED}
        return found

    async def places_of(self, assets: Iterable[AssetState], only: Set[str] | None) -> dict[Key, list[Place]]:
        """Of their merged facets."""
        sources = {
            asset.key: (asset.type, [e for e in asset.live_facets().items() if only is None or e[0] in only])
            for asset in assets
        }
        structures = {source.structure for _, own in sources.values() for _, source in own}
        # An event's lineage is stored just before the event, so ask for the latest that is there.
        latest = await self._generation.history.latest(structures)
        return {
            key: [
                Place(latest[s.structure], kind, s.position, name) for name, s in own if s.structure in latest
            ]
            for key, (kind, own) in sources.items()
        }


def text_in(facets: Facets, name: str, field: str) -> str | None:
    value = facet_in(jsontext.loads(facets[name]), field) if name in facets else None
    return value if isinstance(value, str) else None


def _facets_at(event: Event, places: Iterable[Place]) -> Iterator[tuple[Place, Any]]:
    listed = sorted_datasets(event)
    for place in places:
        if place.holder == "run":
            facets = event.run.facets if isinstance(event, RunEvent) else None
        elif place.holder == "job":
            facets = event.job.facets if isinstance(event, JobEvent) else None
        else:
            role, _, dataset = listed[place.position]
            of_role = io_facets_of(role, dataset) if role == place.holder else None
            facets = dataset.facets if place.holder == "dataset" else of_role
        if (facet := facet_in(facets, place.name)) is not None:
            yield place, facet
