"""Everything that some assets depend on in current lineage, however far and however much."""

from collections.abc import Iterable

from wakeline_schemas.ids import Key
from wakeline_schemas.queries import Period
from wakeline_store.derived.generation import Generation
from wakeline_store.graph.memory import Recall
from wakeline_store.graph.present import Present
from wakeline_store.graph.steps import Node, Step
from wakeline_store.graph.walk import Walk
from wakeline_store.views import past

_UNLIMITED = 2**31 - 1


class _NodesOnly(Walk):
    def record(self, step: Step) -> bool:
        """Keep no edges, so that their number cannot end the walk."""
        return True


async def upstream_of(generation: Generation, starts: Iterable[Key]) -> set[Key]:
    """The starts are part of the answer."""
    retired = await past.retired_assets(generation, past.known_by(Period()))
    source = Present(generation, retired, _UNLIMITED, Recall())
    walk = _NodesOnly(generation, Recall(), source, "jobs", _UNLIMITED, _UNLIMITED, retired)
    for key in starts:
        walk.start_at(Node(key), upstream=True)
    await walk.run()
    return set(walk.halves)
