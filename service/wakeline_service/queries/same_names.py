"""Which assets are names of the same data."""

from collections.abc import Iterable

from wakeline_lineage.rules.state import AssetState
from wakeline_lineage.walk.walk import is_session_local
from wakeline_schemas.ids import Key
from wakeline_service.queries.current_graph import CurrentGraph
from wakeline_service.queries.graph_cache import CacheView
from wakeline_service.queries.spelled_graph import SpelledGraph
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.window import ALWAYS

_MOST_NAMES = 10_000
_MOST_ROUNDS = 10


async def names_of(generation: Generation, assets: Iterable[AssetState]) -> dict[Key, dict[Key, AssetState]]:
    """For each, all names of its data, its own included."""
    cache, states = CacheView(), {asset.key: asset for asset in assets}
    stated = CurrentGraph(generation, set(), _MOST_NAMES, cache, shows_jobs=False)
    graph = SpelledGraph(stated, generation, cache, ALWAYS, set())
    groups = dict[Key, set[Key]]()
    waiting = [key for key, asset in states.items() if asset.type == "dataset"]
    for _ in range(_MOST_ROUNDS):
        if not waiting or len(states) > _MOST_NAMES:
            break
        links = (await graph.around(waiting, [], _MOST_NAMES, links_only=True)).links
        unseen = {end for link in links for end in (link.source, link.target)} - states.keys()
        fresh = await generation.assets.summaries(unseen) if unseen else {}
        states |= fresh
        for link in links:
            ends = (link.source, link.target)
            if all(end in states and not is_session_local(states[end]) for end in ends):
                join(groups, *ends)
        waiting = [key for key, asset in fresh.items() if not is_session_local(asset)]
    named: dict[Key, dict[Key, AssetState]] = {}
    for key in states:
        if key not in named:
            names = {each: states[each] for each in sorted(groups.get(key, [key]))}
            named |= dict.fromkeys(names, names)
    return named


def join(groups: dict[Key, set[Key]], first: Key, second: Key) -> None:
    """`groups` has, for each name that was ever joined, all names of its data."""
    smaller, larger = sorted((groups.setdefault(key, {key}) for key in (first, second)), key=len)
    if smaller is not larger:
        larger |= smaller
        groups |= dict.fromkeys(smaller, larger)
