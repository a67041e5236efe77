"""A dry run of naming rules."""

from collections import defaultdict
from dataclasses import dataclass

from wakeline_lineage.names.rewriter import NameRewriter
from wakeline_schemas.rules import Rules
from wakeline_store.graph.generation import Generation

Spelling = tuple[str, str, str]  # type, namespace and name


@dataclass(slots=True)
class Preview:
    # Each new spelling with the assets that would get it, itself included if it exists.
    changes: dict[Spelling, list[Spelling]]
    ignored: list[Spelling]


async def preview(generation: Generation, rules: Rules) -> Preview:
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
    return Preview(merged, sorted(ignored))
