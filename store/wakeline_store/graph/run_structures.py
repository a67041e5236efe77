"""The `run_shapes` collection: a row for each structure of a long run, whose own document lists none."""

from collections.abc import Iterable
from typing import ClassVar, Self

import msgspec
from pymongo import IndexModel

from wakeline_lineage.rules.run import Run, SeenInRun
from wakeline_schemas.ids import Key
from wakeline_store.graph.collection import StateCollection
from wakeline_store.mongo.codec import Codec
from wakeline_store.mongo.connection import Document


class RunStructure(msgspec.Struct, gc=False):
    key: Key
    run: Key
    structure: Key
    seen: SeenInRun

    @classmethod
    def of(cls, run: Key, structure: Key, seen: SeenInRun) -> Self:
        return cls(row_key(run, structure), run, structure, seen)


def row_key(run: Key, structure: Key) -> Key:
    return run + structure


_CODEC = Codec(RunStructure, key="_id", structure="shape")


class RunStructures(StateCollection[RunStructure]):
    INDEXES: ClassVar = [IndexModel("run")]

    def to_document(self, row: RunStructure) -> Document:
        return _CODEC.document(row, {})

    def from_document(self, document: Document) -> RunStructure:
        return _CODEC.state(document)

    async def of_runs(self, runs: Iterable[Key]) -> list[RunStructure]:
        return await self._find({"run": {"$in": list(runs)}})

    async def fill(self, runs: Iterable[Run]) -> None:
        """Gives the long ones all their structures."""
        if long := {run.key: run for run in runs if run.is_long}:
            for row in await self.of_runs(long):
                long[row.run].structures[row.structure] = row.seen
