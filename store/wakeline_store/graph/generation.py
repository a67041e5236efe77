"""One generation of derived data: a set of collections whose names end in its number."""

from pymongo import IndexModel
from pymongo.read_concern import ReadConcern

from wakeline_lineage.rules.state import AssetState, RelationState
from wakeline_lineage.rules.stored_lineage import StoredLineage
from wakeline_schemas.ids import Key
from wakeline_store.graph.assets import SUMMARY_FIELDS, Assets
from wakeline_store.graph.health import HealthStates
from wakeline_store.graph.history import History, structure_field
from wakeline_store.graph.lineages import Lineages
from wakeline_store.graph.namespaces import Namespaces
from wakeline_store.graph.naming import Naming
from wakeline_store.graph.outbox import Outbox
from wakeline_store.graph.problems import Problems
from wakeline_store.graph.relations import FIELDS, Relations
from wakeline_store.graph.run_structures import RunStructures
from wakeline_store.graph.runs import Runs
from wakeline_store.graph.set_aside import SetAside
from wakeline_store.graph.structures import StructureCache, Structures
from wakeline_store.graph.unchecked import Unchecked
from wakeline_store.mongo.connection import Database
from wakeline_store.mongo.paging import Part, filter_index, find_together

COLLECTIONS = (
    "shapes",
    "shape_chunks",
    "outbox",
    "aside",
    "runs",
    "run_shapes",
    "assets",
    "namespaces",
    "relations",
    "lineages",
    "flows",
)


class Generation:
    def __init__(self, database: Database, number: int, cache: StructureCache, is_sharded: bool) -> None:
        self.number = number
        self.history = History(database["events"], number)
        self.structures = Structures(database[f"shapes{number}"], database[f"shape_chunks{number}"], cache)
        self.outbox = Outbox(database[f"outbox{number}"])
        self.set_aside = SetAside(database[f"aside{number}"], self.outbox)
        # A fold commits on one shard after another. Only a snapshot read waits for a shard that is late.
        concern = ReadConcern("snapshot") if is_sharded else None
        self.runs = Runs(database.get_collection(f"runs{number}", read_concern=concern))
        self.run_structures = RunStructures(database[f"run_shapes{number}"])
        self.assets = Assets(database[f"assets{number}"])
        self.namespaces = Namespaces(database[f"namespaces{number}"], self.assets.collection)
        self.relations = Relations(database[f"relations{number}"])
        self.lineages = Lineages(database[f"lineages{number}"])
        # All generations share these.
        self.naming = Naming(database)
        self.unchecked = Unchecked(database)
        self.health = HealthStates(database["health"])
        self.problems = Problems(database["problems"])
        self._events = database["events"]

    async def create_indexes(self) -> None:
        await self.structures.create_indexes()
        for each in (self.runs, self.run_structures, self.assets, self.relations, self.lineages):
            await each.collection.create_indexes(each.INDEXES)
        for shared in (self.health, self.problems):
            await shared.collection.create_indexes(shared.INDEXES)
        await self.set_aside.collection.create_indexes([IndexModel("job"), IndexModel("events")])
        for collection in (self.outbox.collection, self.namespaces.collection, self.unchecked.collection):
            await collection.create_indexes([IndexModel("_id")])  # a transaction cannot always create one
        await self._events.create_indexes([filter_index(structure_field(self.number))])

    async def known_assets(self) -> set[Key]:
        """Also those of an earlier generation whose health is still stored."""
        cursors = (
            each.collection.find({}, ["_id"], batch_size=20_000) for each in (self.assets, self.health)
        )
        return {row["_id"] for cursor in cursors for row in await cursor.to_list(None)}

    async def around(
        self, into: list[Key], out_of: list[Key], limit: int
    ) -> tuple[list[StoredLineage], list[RelationState], bool]:
        """The lineages that a walk enters at these assets, their permanent links, and if there are more."""
        parts = [self.relations.links(into, out_of, None), *self.lineages.followed(into, out_of)]
        links, *rows = found = await find_together(parts, limit)
        lineages = {row["_id"]: self.lineages.from_document(row) for part in rows for row in part}
        return [*lineages.values()], [*map(self.relations.from_document, links)], limit in map(len, found)

    async def ever_around(
        self, into: list[Key], out_of: list[Key], limit: int, before: int | None
    ) -> tuple[set[Key], set[Key], list[RelationState], bool]:
        """The same for any earlier time, but with the main assets of the lineages into and out of them."""
        parts = [self.relations.links(into, out_of, before), *self.lineages.ever_at(into, out_of, before)]
        links, *rows = found = await find_together(parts, limit)
        writing, reading = ({row["subject"] for row in part} for part in rows)
        return writing, reading, [*map(self.relations.from_document, links)], limit in map(len, found)

    async def summaries(
        self, assets: list[Key], relations: list[Key]
    ) -> tuple[list[AssetState], list[RelationState]]:
        first, second = await find_together(
            [
                Part(self.assets.collection, {"_id": {"$in": assets}}, SUMMARY_FIELDS),
                Part(self.relations.collection, {"_id": {"$in": relations}}, FIELDS),
            ],
            len(assets) + len(relations) + 1,
        )
        return [*map(self.assets.from_document, first)], [*map(self.relations.from_document, second)]
