"""One generation of derived data: a set of collections whose names end in its number."""

from pymongo.read_concern import ReadConcern

from wakeline_store.events.rows import filter_index, structure_field
from wakeline_store.graph import assets as asset_documents
from wakeline_store.graph import lineages as lineage_documents
from wakeline_store.graph import relations
from wakeline_store.graph import runs as run_documents
from wakeline_store.graph.outbox import Outbox
from wakeline_store.graph.structures import StructureCache, Structures
from wakeline_store.mongo.connection import Database

COLLECTIONS = ("shapes", "outbox", "runs", "assets", "relations", "flows")


class Generation:
    def __init__(
        self, database: Database, number: int, cache: StructureCache, is_sharded: bool = False
    ) -> None:
        self.number = number
        self.events = database["events"]
        self.structures = Structures(database[f"shapes{number}"], cache)
        self.outbox = Outbox(database[f"outbox{number}"])
        # A fold commits on one shard after another. Only a snapshot read waits for a shard that is late.
        concern = ReadConcern("snapshot") if is_sharded else None
        self.runs = database.get_collection(f"runs{number}", read_concern=concern)
        self.assets = database[f"assets{number}"]
        self.relations = database[f"relations{number}"]
        self.lineages = database[f"flows{number}"]

    async def create_indexes(self) -> None:
        await self.structures.create_indexes()
        await self.runs.create_indexes(run_documents.INDEXES)
        await self.assets.create_indexes(asset_documents.INDEXES)
        await self.relations.create_indexes(relations.INDEXES)
        await self.lineages.create_indexes(lineage_documents.INDEXES)
        await self.events.create_indexes([filter_index(structure_field(self.number))])
