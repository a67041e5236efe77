"""The walk downstream that an impact rests on. It goes on beyond gaps, and keeps each node's effects."""

from collections.abc import Awaitable, Callable

from wakeline_lineage.rules.state import AssetState
from wakeline_lineage.walk.effects import Effect, Surroundings
from wakeline_lineage.walk.source import EdgeSource
from wakeline_lineage.walk.steps import Node
from wakeline_lineage.walk.walk import MAX_EDGES, Walk
from wakeline_schemas.ids import Key

_MOST_EFFECTS = 5 * MAX_EDGES


class EffectWalk(Walk):
    def __init__(
        self,
        source: EdgeSource,
        assets_of: Callable[[list[Key]], Awaitable[dict[Key, AssetState]]],
        depth: int,
        max_nodes: int,
        avoid: set[Key],
    ) -> None:
        # It looks one step further, to tell whether the depth hides something.
        super().__init__(source, assets_of, "datasets", depth + 1, max_nodes, avoid)
        self.effects: dict[Node, list[Effect]] = {}
        self.surroundings: dict[Key, Surroundings] = {}
        self._shown = 2 * depth
        self._room = _MOST_EFFECTS

    def aliases(self) -> list[tuple[Key, Key, Key]]:
        """The key and the ends of each one between two of its nodes."""
        links = {link.key: link for links in self._links.values() for link in links if link.type == "alias"}
        return [
            (key, link.source, link.target)
            for key, link in sorted(links.items())
            if link.source in self.half_steps and link.target in self.half_steps
        ]

    def _expand(self, node: Node, upstream: bool, half_steps: int) -> None:
        if self._room <= 0:
            self.is_truncated = True
            return
        lineages, around = self._followed[node.key, upstream], self.surroundings.get(node.key)
        if around is None or around.lineages is not lineages:  # the walk has read more
            around = Surroundings(node.key, lineages, self._links[node.key, upstream])
            self.surroundings[node.key] = around
        effects = [each for each in dict.fromkeys(around.effects_of(node)) if self._may_follow(node, each)]
        self.effects[node] = effects
        self._room -= len(effects)
        for effect in effects:
            if (distance := half_steps + effect.half_steps) > self._shown:
                continue
            if effect.to.follows == "nothing":
                self.show(effect.to.key, distance)
            elif (effect.to, upstream) not in self.visited:
                self._queue[distance].append((effect.to, upstream))

    def _may_follow(self, node: Node, effect: Effect) -> bool:
        ends = (node.key, effect.to.key)
        is_foreign_alias = not effect.half_steps and any(self._session_local[end] for end in ends)
        return effect.to.key not in self._avoid and not is_foreign_alias
