"""Takes erased events' text out of the change events that were logged under other naming rules.

The graph no longer knows those names, so they are derived again from the payloads.
"""

import asyncio
from collections.abc import AsyncIterator, Iterable
from dataclasses import dataclass, field

from wakeline_lineage.changes.blanking import Blanker, texts_of
from wakeline_lineage.names.rewriter import NameRewriter
from wakeline_lineage.parse.parser import EventParser
from wakeline_lineage.structure import EventAsset
from wakeline_schemas.ids import Key
from wakeline_schemas.rules import Rules
from wakeline_schemas.times import event_of
from wakeline_store.changes.log import ChangeLog
from wakeline_store.clock import now
from wakeline_store.events.reading import EventReader
from wakeline_store.events.removals import Removal
from wakeline_store.graph.generation import Generation

_EVENTS_PER_READ = 10
# Other events that are read for the former names that may stay. Any other former name is blanked.
_MOST_OTHERS = 200


@dataclass(slots=True)
class _Said:
    keys: set[Key] = field(default_factory=set)
    texts: set[str] = field(default_factory=set)


async def blank_former_names(
    changes: ChangeLog, events: EventReader, generation: Generation, removal: Removal
) -> None:
    """Before the rows are gone. Afterwards it finds no payload, and does nothing."""
    structures, history, erased = generation.structures, generation.history, set(removal.events)
    named = {key for each in (await structures.load(removal.structures)).values() for key in each.assets}
    former = []
    for rules in [Rules(), *await generation.naming.former()]:
        said = _Said()
        async for assets in _assets_under(rules, events, erased):
            said.keys.update(asset.key for asset in assets)
            said.texts |= texts_of(assets)
        if said.keys - named:
            former.append((rules, said))
    if not former:
        return

    naming = await structures.naming(named)
    ends = [*(await history.latest(naming)).items(), *(await history.earliest(naming)).items()]
    others = {event_of(order): structure for structure, order in ends if event_of(order) not in erased}
    remaining = (await structures.load(set(others.values()))).values()
    kept_now = texts_of(asset for each in remaining for key, asset in each.assets.items() if key in named)
    for rules, said in former:
        kept = set(kept_now)
        async for assets in _assets_under(rules, events, list(others)[:_MOST_OTHERS]):
            kept |= texts_of(asset for asset in assets if asset.key in said.keys)
        await changes.blank(said.keys, erased, Blanker(said.texts, kept))


async def _assets_under(
    rules: Rules, events: EventReader, keys: Iterable[Key]
) -> AsyncIterator[list[EventAsset]]:
    parser, wanted = EventParser(rename=NameRewriter(rules)), list(keys)
    for start in range(0, len(wanted), _EVENTS_PER_READ):
        for event in await events.with_payloads(wanted[start : start + _EVENTS_PER_READ]):
            if derived := parser.parse(event.raw, now()).derived:
                yield list(derived.structure.assets.values())
            await asyncio.sleep(0)  # lets the fold's lease be renewed
