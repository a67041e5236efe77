"""What a walk needs of the place that holds the edges."""

from dataclasses import dataclass, field
from typing import Protocol

from wakeline_lineage.rules.run_lineage import RunLineage
from wakeline_lineage.rules.state import RelationState
from wakeline_schemas.ids import Key


@dataclass(slots=True, eq=False)
class FollowedLineage:
    """A run lineage as a walk may use it."""

    lineage: RunLineage
    is_current: bool
    # Set when the run lineage is here only to keep datasets attached: those, and whether each is deleted.
    orphan_outputs: dict[Key, bool] | None = None
    # Set when a window narrows a current run lineage: only what one of these also says is followed.
    in_window: "list[FollowedLineage] | None" = None


@dataclass(slots=True)
class Neighbours:
    lineages: list[FollowedLineage] = field(default_factory=list)
    links: list[RelationState] = field(default_factory=list)
    is_cut: bool = False  # there was more than the limit


class EdgeSource(Protocol):
    highest_limit: int

    async def around(
        self, into: list[Key], out_of: list[Key], limit: int, *, links_only: bool = False
    ) -> Neighbours:
        """Reads no more than about `limit` of each kind of thing, the latest first."""
