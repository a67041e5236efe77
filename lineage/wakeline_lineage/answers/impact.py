"""What some starts affect, how surely, and whether the data arrives masked."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from wakeline_lineage.walk.effects import Effect
from wakeline_lineage.walk.gaps import Gap
from wakeline_lineage.walk.steps import Node
from wakeline_schemas.ids import Key


class Path(NamedTuple):
    """What is kept of a way from a start. The least is the one that exposes the data most plainly."""

    is_masked: bool
    is_guess: bool
    half_steps: int
    source: Key


@dataclass(slots=True)
class Reached:
    plainest: Path
    half_steps: int
    is_certain: bool = False
    columns: set[str] = field(default_factory=set)
    jobs: set[Key] = field(default_factory=set)
    via: set[Key] = field(default_factory=set)

    @property
    def depth(self) -> int:
        return (self.half_steps + 1) // 2


@dataclass(slots=True)
class Reach:
    assets: dict[Key, Reached] = field(default_factory=dict)
    gaps: set[Gap] = field(default_factory=set)
    inferred: set[Key] = field(default_factory=set)  # reached by a mapping whose source is a guess
    goes_deeper: bool = False


def reach_of(
    starts: Iterable[Node], effects: Mapping[Node, list[Effect]], stand_ins: Mapping[Key, Key], depth: int
) -> Reach:
    """`stand_ins` has every asset that may be shown, with the name under which it is.

    A start is listed only if another start reaches it.
    """
    reach, beyond = Reach(), set()
    for node, effect, path in _paths(starts, effects, stand_ins, 2 * depth):
        key = stand_ins.get(effect.to.key, effect.to.key)
        if key == path.source or not effect.half_steps:  # another name of what was reached
            continue
        if path.half_steps > 2 * depth:
            beyond.add(key)
            continue
        if effect.to.key not in stand_ins:
            continue
        reached = reach.assets.setdefault(key, Reached(path, path.half_steps))
        reached.plainest = min(reached.plainest, path)
        reached.half_steps = min(reached.half_steps, path.half_steps)
        reached.is_certain |= not path.is_guess
        reached.via.add(stand_ins[node.key])
        reached.jobs.update(job for job in effect.jobs if job in stand_ins)
        if effect.to.column is not None:
            reached.columns.add(effect.to.column)
        if effect.gap:
            reach.gaps.add(Gap(stand_ins[node.key], key, effect.gap.job))
        if effect.is_inferred:
            reach.inferred.add(key)
    reach.goes_deeper = bool(beyond - reach.assets.keys())
    return reach


def _paths(
    starts: Iterable[Node], effects: Mapping[Node, list[Effect]], stand_ins: Mapping[Key, Key], farthest: int
) -> Iterator[tuple[Node, Effect, Path]]:
    """Nearest first. A node is left at most four times: masked or not, and by a guess or not."""
    waiting: dict[int, list[tuple[Node, Path]]] = defaultdict(list)
    waiting[0] = [
        (node, Path(False, False, 0, stand_ins[node.key])) for node in starts if node.key in stand_ins
    ]
    left = set()
    while waiting:
        for node, path in waiting.pop(min(waiting)):
            if (state := (node, path.is_masked, path.is_guess)) in left:
                continue
            left.add(state)
            for effect in effects.get(node, ()):
                further = Path(
                    path.is_masked or effect.is_masked,
                    path.is_guess or effect.is_guess,
                    path.half_steps + effect.half_steps,
                    path.source,
                )
                yield node, effect, further
                if further.half_steps <= farthest and effect.to in effects and effect.to.key in stand_ins:
                    waiting[further.half_steps].append((effect.to, further))
