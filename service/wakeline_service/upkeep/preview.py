"""A dry run of naming rules."""

from collections import defaultdict
from dataclasses import dataclass

from wakeline_lineage.names.rewriter import NameRewriter
from wakeline_schemas.ids import Key, asset_key
from wakeline_schemas.kinds import AssetType
from wakeline_schemas.rules import Rules
from wakeline_service.upkeep.cuts import find_cuts
from wakeline_store.graph.generation import Generation

Spelling = tuple[AssetType, str, str]  # type, namespace and name


@dataclass(slots=True)
class Preview:
    # Each new spelling with the assets that would get it, itself included if it exists.
    changes: dict[Spelling, list[Spelling]]
    ignored: list[Spelling]
    cut_count: int
    cuts: list[tuple[Spelling, ...]]  # the first few: from, through and to


async def preview(generation: Generation, rules: Rules, most_cuts: int) -> Preview:
    """What the rules would do to the assets as they are named now."""
    rename = NameRewriter(rules)
    changes, ignored, unchanged = (
        defaultdict[Spelling, list[Spelling]](list),
        list[Spelling](),
        set[Spelling](),
    )
    async for old in generation.assets.all_names():
        new = rename(*old)
        if new is None:
            ignored.append(old)
        elif new == old[1:]:
            unchanged.add(old)
        else:
            changes[old[0], *new].append(old)
    merged = {new: sorted(olds + [new] * (new in unchanged)) for new, olds in sorted(changes.items())}
    ignored.sort()
    cut_count, cuts = await find_cuts(generation, [asset_key(*each) for each in ignored], most_cuts)
    ends = await generation.assets.summaries({key for cut in cuts for key in cut})
    names: dict[Key, Spelling] = {key: (each.type, each.namespace, each.name) for key, each in ends.items()}
    named = [tuple(names[key] for key in cut) for cut in cuts if all(key in names for key in cut)]
    return Preview(merged, ignored, cut_count, named)
