"""The `flows` collection: the run lineages that a walk of current lineage follows, and no others.

A run lineage is here while it is current, or while it keeps a dataset that has no current writer attached.
So a walk never looks at runs.
"""

from collections.abc import Iterable
from typing import ClassVar, Literal

import msgspec
from pymongo import IndexModel

from wakeline_lineage.rules.run_lineage import RunLineage
from wakeline_schemas.ids import Key
from wakeline_store.graph.collection import StateCollection
from wakeline_store.mongo.codec import Codec
from wakeline_store.mongo.connection import Document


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


_CODEC = Codec(
    StoredLineage,
    key="_id",
    main_asset="subject",
    structures="shapes",
    is_current="current",
    orphan_outputs="keeps",
)


class Lineages(StateCollection[StoredLineage]):
    INDEXES: ClassVar = [IndexModel("sources"), IndexModel("targets"), IndexModel(["subject", "current"])]

    def to_document(self, lineage: StoredLineage) -> Document:
        special = {"current": lineage.is_current, "keeps": sorted(lineage.orphan_outputs.items())}
        return _CODEC.document(lineage, special | {"sources": lineage.sources, "targets": lineage.targets})

    def from_document(self, document: Document) -> StoredLineage:
        return _CODEC.state(document, orphan_outputs=dict(document["keeps"]))

    async def current_structures(
        self, field: Literal["subject", "targets"], assets: Iterable[Key]
    ) -> set[Key]:
        rows = await self.documents(current_at(field, assets), projection=["shapes"])
        return {key for row in rows for key in row["shapes"]}


def current_at(field: Literal["subject", "targets"], assets: Iterable[Key]) -> Document:
    """The current lineages of these main assets, or those that write these targets."""
    return {field: {"$in": list(assets)}, "current": True}
