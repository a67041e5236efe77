"""Everything that some assets depend on in current lineage, however far and however much."""

from collections.abc import Iterable

from wakeline_lineage.walk.steps import Node, Step
from wakeline_lineage.walk.walk import Walk
from wakeline_schemas.ids import Key
from wakeline_schemas.queries import Period
from wakeline_service.queries import past
from wakeline_service.queries.current_graph import CurrentGraph
from wakeline_service.queries.graph_cache import CacheView
from wakeline_service.queries.spelled_graph import SpelledGraph
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.window import ALWAYS

_UNLIMITED = 2**31 - 1


class _NodesOnly(Walk):
    def record(self, step: Step) -> bool:
        """Keep no edges, so that their number cannot end the walk."""
        return True


async def upstream_of(generation: Generation, starts: Iterable[Key]) -> set[Key]:
    """The starts are part of the answer."""
    retired = await past.retired_assets(generation, past.known_by(Period()))
    current = CurrentGraph(generation, retired, _UNLIMITED, CacheView(), shows_jobs=True)
    source = SpelledGraph(current, generation, CacheView(), ALWAYS, retired)
    walk = _NodesOnly(source, generation.assets.summaries, "jobs", _UNLIMITED, _UNLIMITED, retired)
    for key in starts:
        walk.start_at(Node(key), upstream=True)
    await walk.run()
    return set(walk.half_steps)
