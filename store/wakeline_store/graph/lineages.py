"""The `flows` collection: the flows that a walk of current lineage follows, and no others.

A flow is here while it is current, or while it keeps a dataset that has no current writer attached.
So a walk never looks at runs.
"""

from collections.abc import Iterable

import msgspec
from pymongo import IndexModel

from wakeline_lineage.rules.run_lineage import Flow
from wakeline_schemas.ids import Key
from wakeline_store.mongo.connection import Document

INDEXES = [IndexModel("sources"), IndexModel("targets"), IndexModel([("subject", 1), ("current", 1)])]


class LiveFlow(msgspec.Struct, gc=False):
    key: Key
    subject: Key
    shapes: list[Key]
    is_current: bool = False
    keeps: dict[Key, bool] = {}  # attached dataset: whether it is deleted
    sources: list[Key] = []
    targets: list[Key] = []

    def ends(self, flow: Flow) -> tuple[Iterable[Key], Iterable[Key]]:
        """The assets from which a walk enters it: going downstream, and going upstream."""
        # No walk goes downstream into a deleted dataset, so dropped temporary tables cost it nothing.
        sources = flow.out_of if self.is_current or not all(self.keeps.values()) else ()
        return sources, flow.into if self.is_current else self.keeps

    def index_ends(self, flow: Flow) -> None:
        self.sources, self.targets = map(sorted, self.ends(flow))


def to_document(live: LiveFlow) -> Document:
    return {
        "_id": live.key,
        "subject": live.subject,
        "shapes": live.shapes,
        "current": live.is_current,
        "keeps": [list(item) for item in sorted(live.keeps.items())],
        "sources": live.sources,
        "targets": live.targets,
    }


def from_document(document: Document) -> LiveFlow:
    return LiveFlow(
        document["_id"],
        document["subject"],
        document["shapes"],
        document["current"],
        dict(document["keeps"]),
        document.get("sources", []),
        document.get("targets", []),
    )
