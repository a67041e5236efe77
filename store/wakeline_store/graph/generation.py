"""One generation of derived data: a set of collections whose names end in its number."""

from pymongo.read_concern import ReadConcern

from wakeline_lineage.rules.state import AssetState, RelationState
from wakeline_schemas.ids import Key
from wakeline_store.graph.assets import SUMMARY_FIELDS, Assets
from wakeline_store.graph.history import History, structure_field
from wakeline_store.graph.lineages import Lineages, StoredLineage
from wakeline_store.graph.outbox import Outbox
from wakeline_store.graph.relations import FIELDS, Relations, links_match
from wakeline_store.graph.runs import Runs
from wakeline_store.graph.structures import StructureCache, Structures
from wakeline_store.mongo.connection import Database
from wakeline_store.mongo.paging import Part, filter_index, find_in_two

COLLECTIONS = ("shapes", "outbox", "runs", "assets", "relations", "flows")


class Generation:
    def __init__(self, database: Database, number: int, cache: StructureCache, is_sharded: bool) -> None:
        self.number = number
        self.history = History(database["events"], number)
        self.structures = Structures(database[f"shapes{number}"], cache)
        self.outbox = Outbox(database[f"outbox{number}"])
        # A fold commits on one shard after another. Only a snapshot read waits for a shard that is late.
        concern = ReadConcern("snapshot") if is_sharded else None
        self.runs = Runs(database.get_collection(f"runs{number}", read_concern=concern))
        self.assets = Assets(database[f"assets{number}"])
        self.relations = Relations(database[f"relations{number}"])
        self.lineages = Lineages(database[f"flows{number}"])
        self._events = database["events"]

    async def create_indexes(self) -> None:
        await self.structures.create_indexes()
        for each in (self.runs, self.assets, self.relations, self.lineages):
            await each.collection.create_indexes(each.INDEXES)
        await self._events.create_indexes([filter_index(structure_field(self.number))])

    async def around(
        self, into: list[Key], out_of: list[Key], limit: int
    ) -> tuple[list[StoredLineage], list[RelationState]]:
        """The stored lineages and the permanent relations at these assets."""
        clauses = [{end: {"$in": keys}} for end, keys in (("targets", into), ("sources", out_of)) if keys]
        lineages, links = await find_in_two(
            Part(self.lineages.collection, {"$or": clauses}, ["subject", "shapes", "current", "keeps"]),
            Part(self.relations.collection, links_match(into, out_of), FIELDS),
            limit,
        )
        return [*map(self.lineages.from_document, lineages)], [*map(self.relations.from_document, links)]

    async def summaries(
        self, assets: list[Key], relations: list[Key]
    ) -> tuple[list[AssetState], list[RelationState]]:
        first, second = await find_in_two(
            Part(self.assets.collection, {"_id": {"$in": assets}}, SUMMARY_FIELDS),
            Part(self.relations.collection, {"_id": {"$in": relations}}, FIELDS),
            len(assets) + len(relations) + 1,
        )
        return [*map(self.assets.from_document, first)], [*map(self.relations.from_document, second)]
