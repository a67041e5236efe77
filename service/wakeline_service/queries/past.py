"""Assets and relations as they stood at an earlier moment, worked out by the rules that the fold applies."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from wakeline_lineage.rules.occurrence import SeenRange
from wakeline_lineage.rules.state import (
    AssetState,
    RelationState,
    absorb_assets,
    absorb_edges,
)
from wakeline_lineage.structure import EventStructure
from wakeline_schemas.ids import Key
from wakeline_schemas.queries import Moment, Period
from wakeline_schemas.times import time_of
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.structures import owners_name
from wakeline_store.mongo.window import Window


def known_by(period: Moment) -> Window:
    """The events that count at all."""
    return Window(end=None if period.as_of is None else period.as_of + 1)


def asked_about(period: Period) -> Window:
    ends = [end for end in (period.until, known_by(period).end) if end is not None]
    return Window(period.since, min(ends, default=None))


async def retired_assets(generation: Generation, known: Window) -> set[Key]:
    if known.end is None:
        return await generation.assets.retired()
    candidates = await generation.structures.ever_retired()
    states = (await states_of(generation, candidates, known))[0] if candidates else {}
    return {key for key, asset in states.items() if asset.is_retired}


async def states_of(
    generation: Generation, keys: Iterable[Key], known: Window
) -> tuple[dict[Key, AssetState], dict[Key, RelationState]]:
    """These assets and the relations that touch them, without what depends on whole runs."""
    wanted = set(keys)
    seen_ranges = await generation.history.seen_ranges(await generation.structures.naming(wanted), known)
    structures = await generation.structures.load(seen_ranges)
    await _add_run_actions(generation, wanted, structures, seen_ranges, known)
    asset_states: dict[Key, AssetState] = {}
    relation_states: dict[Key, RelationState] = {}
    for key, structure in structures.items():
        absorb_assets(
            asset_states,
            (structure.assets[each] for each in wanted & structure.assets.keys()),
            key,
            seen_ranges[key],
        )
        edges = (edge for edge in structure.edges.values() if edge.source in wanted or edge.target in wanted)
        absorb_edges(relation_states, edges, seen_ranges[key])
    return asset_states, relation_states


async def states_at(
    generation: Generation, asset_keys: Iterable[Key], relation_keys: Iterable[Key], known: Window
) -> tuple[dict[Key, AssetState], dict[Key, RelationState]]:
    """What a graph shows of them. It reads only the latest structures, however many have named each."""
    found = await generation.summaries(list(asset_keys), list(relation_keys))
    assets = {each.key: each for each in found[0] if known.holds(time_of(each.first))}
    relations = {
        each.key: replace(each, asserted_by=0) for each in found[1] if known.holds(time_of(each.first))
    }
    later_assets = {key: each for key, each in assets.items() if not known.holds(time_of(each.last))}
    later_relations = {key: each for key, each in relations.items() if not known.holds(time_of(each.last))}
    if known.end is None or not (later_assets or later_relations):
        return assets, relations
    assets |= {key: AssetState(key, a.type, a.namespace, a.name, a.first) for key, a in later_assets.items()}
    relations |= {
        key: RelationState(key, r.type, r.source, r.target, r.first) for key, r in later_relations.items()
    }
    around = await generation.structures.around(
        [*later_assets, *map(owners_name, later_assets), *later_relations], known.end
    )
    lasts = around | await generation.history.latest(
        (key for key, last in around.items() if last is None), known
    )
    for key, structure in (await generation.structures.load(lasts)).items():
        if last := lasts[key]:
            named = (structure.assets[each] for each in structure.assets.keys() & later_assets.keys())
            absorb_assets(assets, named, key, SeenRange(last, last))
            edges = (structure.edges[each] for each in structure.edges.keys() & later_relations.keys())
            absorb_edges(relations, edges, SeenRange(last, last))
    # Drops and renames are rare, and depend on more than the latest event.
    dropped = {key for key, asset in later_assets.items() if asset.drop}
    renames = {key: r.target for key, r in later_relations.items() if r.type == "feeds" and r.last_permanent}
    if dropped or renames:
        exact = await states_of(generation, dropped.union(renames.values()), known)
        assets |= {key: exact[0][key] for key in dropped & exact[0].keys()}
        relations |= {key: exact[1][key] for key in renames.keys() & exact[1].keys()}
    return assets, relations


async def _add_run_actions(
    generation: Generation,
    wanted: set[Key],
    structures: dict[Key, EventStructure],
    seen_ranges: dict[Key, SeenRange],
    known: Window,
) -> None:
    """Whether a dropped dataset came back depends on which runs dropped and wrote it since."""
    dropped_at: dict[Key, int] = {}
    for key, structure in structures.items():
        for asset in wanted.intersection(structure.assets):
            if structure.assets[asset].is_dropped:
                time = time_of(seen_ranges[key].last)
                dropped_at[asset] = max(dropped_at.get(asset, time), time)
    structures_since: dict[int, list[Key]] = defaultdict(list)
    for key, structure in structures.items():
        acted_on = (structure.assets[asset] for asset in structure.assets if asset in dropped_at)
        times = [
            dropped_at[event_asset.key]
            for event_asset in acted_on
            if event_asset.is_dropped or event_asset.is_output
        ]
        if times and time_of(seen_ranges[key].last) >= min(times):
            structures_since[min(times)].append(key)
    wanted_since = [(keys, Window(since, known.end)) for since, keys in structures_since.items()]
    for each in await generation.history.of_structures(wanted_since):
        seen_ranges[each.structure].absorb(each, each.run_key(structures[each.structure]))
