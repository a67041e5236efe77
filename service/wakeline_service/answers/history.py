"""What changed, and when?"""

import asyncio
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from wakeline_lineage.answers.history import CodeChange, DatasetsChange
from wakeline_lineage.rules.run import Run
from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.answers.history import ChangeKind
from wakeline_schemas.ids import Key
from wakeline_schemas.times import EventOrder, event_of, time_of
from wakeline_service.answers.run_changes import RunChanges, run_changes
from wakeline_service.queries.same_names import names_of
from wakeline_service.queries.schema_history import SchemaVersion, schema_history, timeline
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.structures import owners_name
from wakeline_store.mongo.window import Window

Owners = list[tuple[str, str | None]]


class OwnersChange(NamedTuple):
    gained: Owners
    lost: Owners


@dataclass(slots=True)
class Change:
    order: EventOrder
    kind: ChangeKind
    detail: SchemaVersion | OwnersChange | CodeChange | DatasetsChange
    is_first: bool = False  # the first schema


async def changes_of(
    generation: Generation, asset: AssetState, before: int | None, known: Window
) -> tuple[list[Change], RunChanges]:
    """Newest first."""
    before = min((end for end in (before, known.end) if end is not None), default=None)
    names = (await names_of(generation, [asset]))[asset.key]
    of_runs, schemas, owners = await asyncio.gather(
        run_changes(generation, asset, names.keys(), before, known),
        _schema_changes(generation, names if asset.type == "dataset" else ()),
        _owners_changes(generation, names),
    )
    changes = [
        *(each for each in (*schemas, *owners) if before is None or time_of(each.order) < before),
        *(Change(each.run.first, "codeChange", each) for each in of_runs.code),
        *(Change(each.run.first, "inputsChange", each) for each in of_runs.inputs),
        *(Change(each.run.first, "outputsChange", each) for each in of_runs.outputs),
    ]
    return sorted(changes, key=lambda each: each.order, reverse=True), of_runs


async def runs_behind(generation: Generation, changes: list[Change]) -> dict[EventOrder, Run]:
    occurrences = await generation.history.of_events([event_of(each.order) for each in changes])
    jobs = await generation.structures.main_assets(each.structure for each in occurrences)
    keys = {each.order: each.run_key_under(jobs.get(each.structure)) for each in occurrences}
    runs = await generation.runs.load(keys.values())
    return {order: runs[key] for order, key in keys.items() if key in runs}


async def _schema_changes(generation: Generation, names: Iterable[Key]) -> list[Change]:
    versions = await schema_history(generation, *names) if names else None
    return [
        Change(each.first, "schemaChange", each, is_first=at == 0)
        for at, each in enumerate(versions or ())
        if each.added or each.removed or each.retyped
    ]


async def _owners_changes(generation: Generation, names: dict[Key, AssetState]) -> list[Change]:
    """The data has the owners of all its names. Those that it came with are no change."""
    seen = await generation.history.seen_ranges(await generation.structures.naming(map(owners_name, names)))
    structures = await generation.structures.load(seen)
    points: list[tuple[EventOrder, Key, Owners]] = []
    for name in names:
        stated = {
            key: asset.owners or []
            for key, each in structures.items()
            if (asset := each.assets.get(name)) and "ownership" in asset.facets
        }
        by_text = {ascii(owners): owners for owners in stated.values()}
        texts = {key: ascii(owners) for key, owners in stated.items()}
        points += [(order, name, by_text[text]) for order, text in await timeline(generation, texts, seen)]
    changes, by_name, known = [], dict[Key, Owners](), Owners()
    first = min(each.first for each in names.values())
    for order, name, owners in sorted(points, key=lambda point: point[:2]):
        by_name[name] = owners
        now = list(dict.fromkeys(owner for key in sorted(by_name) for owner in by_name[key]))
        gained, lost = (
            [each for each in now if each not in known],
            [each for each in known if each not in now],
        )
        if (gained or lost) and order > first:
            changes.append(Change(order, "ownersChange", OwnersChange(gained, lost)))
        known = now
    return changes
