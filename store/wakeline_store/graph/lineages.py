"""The `flows` collection: the run lineages that a walk of current lineage follows, and no others.

A run lineage is here while it is current, or while it keeps a dataset that has no current writer attached.
So a walk never looks at runs.
"""

from collections.abc import Iterable

import msgspec
from pymongo import IndexModel

from wakeline_lineage.rules.run_lineage import RunLineage
from wakeline_schemas.ids import Key
from wakeline_store.mongo.connection import Document

INDEXES = [IndexModel("sources"), IndexModel("targets"), IndexModel([("subject", 1), ("current", 1)])]


class StoredLineage(msgspec.Struct, gc=False):
    key: Key
    main_asset: Key
    structures: list[Key]
    is_current: bool = False
    orphan_outputs: dict[Key, bool] = {}  # attached dataset: whether it is deleted
    sources: list[Key] = []
    targets: list[Key] = []

    def ends(self, lineage: RunLineage) -> tuple[Iterable[Key], Iterable[Key]]:
        """The assets from which a walk enters it: going downstream, and going upstream."""
        # No walk goes downstream into a deleted dataset, so dropped temporary tables cost it nothing.
        sources = lineage.out_of if self.is_current or not all(self.orphan_outputs.values()) else ()
        return sources, lineage.into if self.is_current else self.orphan_outputs

    def index_ends(self, lineage: RunLineage) -> None:
        self.sources, self.targets = map(sorted, self.ends(lineage))


def to_document(stored_lineage: StoredLineage) -> Document:
    return {
        "_id": stored_lineage.key,
        "subject": stored_lineage.main_asset,
        "shapes": stored_lineage.structures,
        "current": stored_lineage.is_current,
        "keeps": [list(item) for item in sorted(stored_lineage.orphan_outputs.items())],
        "sources": stored_lineage.sources,
        "targets": stored_lineage.targets,
    }


def from_document(document: Document) -> StoredLineage:
    return StoredLineage(
        document["_id"],
        document["subject"],
        document["shapes"],
        document["current"],
        dict(document["keeps"]),
        document.get("sources", []),
        document.get("targets", []),
    )
