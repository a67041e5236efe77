"""The `meta` collection: the format version, and which derived data is in use."""

from dataclasses import dataclass
from typing import NamedTuple

from bson import ObjectId, Timestamp

from wakeline_lineage.facets import FACETS, PER_RUN_FACETS
from wakeline_lineage.rules.current import RULES_VERSION
from wakeline_schemas.errors import WakelineError
from wakeline_store.mongo.connection import Collection, Database, Document, insert_absent
from wakeline_store.mongo.stored_rules import rules_of_new_database, stored_form

FORMAT_VERSION = 5
# Formats 1 and 2 fold only with a token from this on, so none of their processes can fold any more.
_BEYOND_OLD_TOKENS = 2**62
_REVISIONS = sum(facet.revision for facet in FACETS) + sum(facet.revision for facet in PER_RUN_FACETS)
_REVISIONS_IN_VERSION_3 = 19  # never changes, since databases record that version
# A sum, so that each new facet, revision or rule raises it: `wakeline status` then asks for a rebuild.
DERIVATION_VERSION = RULES_VERSION + _REVISIONS - _REVISIONS_IN_VERSION_3


@dataclass(frozen=True, slots=True)
class State:
    generation: int  # the one that readers use
    building: int | None  # the one that a rebuild is filling
    # Raised by whatever makes a writer's knowledge stale. A writer that sees it move repeats its batch.
    epoch: int
    rules: bytes | None  # the digest of the naming rules
    are_writers_paused: bool

    @property
    def generations(self) -> list[int]:
        return [self.generation] if self.building is None else [self.generation, self.building]


class Fence(NamedTuple):
    """Names a state of derived data. After a restore the count repeats itself, but the mark does not."""

    folds: int
    mark: ObjectId | None

    @classmethod
    def of(cls, document: Document) -> "Fence":
        return cls(document["folds"], document.get("mark"))


class Meta:
    def __init__(self, database: Database) -> None:
        self.collection = database["meta"]
        self.last_seen_generation = 0

    async def refuse_newer_format(self) -> None:
        if stored_format := await self.collection.find_one({"_id": "format"}):
            _check_format(stored_format["version"])

    async def initialize(self) -> State:
        await self.refuse_newer_format()
        digest, text = stored_form(rules_of_new_database())
        naming = {"rules": digest, "rulesText": text, "builtWith": build_inputs(digest)}
        initial: list[Document] = [
            {"_id": "format", "version": FORMAT_VERSION},
            {"_id": "state", "generation": 1, "building": None, "epoch": 0, **naming},
            {"_id": "changes", "offset": 0, "timestamp": 0},
            {"_id": "fence", "token": _BEYOND_OLD_TOKENS, "folds": 0},
            {"_id": "feed", "since": Timestamp(0, 0)},  # MongoDB fills in its own time
        ]
        await insert_absent(self.collection, initial)
        raised: Document = {"version": FORMAT_VERSION, "rebuildOwed": True}
        for below, change in ((3, raised | {"converted": {}}), (FORMAT_VERSION, raised)):
            await self.collection.update_one({"_id": "format", "version": {"$lt": below}}, {"$set": change})
        await self.collection.update_one(
            {"_id": "fence", "token": {"$lt": _BEYOND_OLD_TOKENS}}, {"$set": {"token": _BEYOND_OLD_TOKENS}}
        )
        return await self.read()

    async def read(self) -> State:
        cursor = self.collection.find({"_id": {"$in": ["format", "state"]}}, {"rulesText": False})
        return self._state_in({document["_id"]: document for document in await cursor.to_list(None)})

    async def read_after_outbox(self, outbox: Collection) -> tuple[State, Fence, bool]:
        """Also whether the outbox had an entry. If not, the fence is past every fold of an earlier event."""
        ours = [
            {"$match": {"_id": {"$in": ["format", "state", "fence"]}}},
            {"$project": {"rulesText": False}},
        ]
        union = {"$unionWith": {"coll": self.collection.name, "pipeline": ours}}
        cursor = outbox.aggregate([{"$limit": 1}, {"$project": {"_id": {"$literal": "entry"}}}, union])
        documents = {document["_id"]: document for document in await cursor.to_list(None)}
        return self._state_in(documents), Fence.of(documents["fence"]), "entry" in documents

    def _state_in(self, documents: dict[str, Document]) -> State:
        if "format" not in documents or "state" not in documents:
            raise WakelineError(
                "The database has lost its `meta` collection. Restore it, then start wakeline again."
            )
        _check_format(documents["format"]["version"])
        state = documents["state"]
        self.last_seen_generation = state["generation"]
        return State(
            state["generation"],
            state["building"],
            state["epoch"],
            state.get("rules"),
            state.get("paused", False),
        )

    async def fold_count(self) -> int:
        """While this stays the same, so does current lineage."""
        fence = await self.collection.find_one({"_id": "fence"})
        return int(fence["folds"]) if fence else 0


def build_inputs(rules: bytes | None) -> dict[str, object]:
    """All that a generation depends on besides the events. An older format's rebuild is not resumed."""
    return {"format": FORMAT_VERSION, "derivation": DERIVATION_VERSION, "rules": rules}


def _check_format(version: int) -> None:
    if version > FORMAT_VERSION:
        raise WakelineError(
            f"The database has format version {version}, newer than the {FORMAT_VERSION} that this wakeline"
            " reads. Upgrade wakeline."
        )
