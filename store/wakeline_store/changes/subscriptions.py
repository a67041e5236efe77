"""What each subscription asks for, and its earlier versions. Only the current one holds secrets.

With a key, a row's `json` is the masked document, and `encrypted` the whole one.
"""

import structlog
from pymongo import IndexModel
from pymongo.errors import DuplicateKeyError

from wakeline_schemas import jsontext
from wakeline_schemas.subscriptions.masking import masked
from wakeline_schemas.subscriptions.model import Json, Subscription, revision_of
from wakeline_store.changes.encryption import Cipher, KeyMissingError
from wakeline_store.mongo.codec import stored
from wakeline_store.mongo.connection import Database, Document, Session

log = structlog.get_logger()


class Subscriptions:
    def __init__(self, database: Database, cipher: Cipher) -> None:
        self._cipher = cipher
        self._client = database.client
        self._current = database["subscriptions"]
        self._versions = database["subscription_versions"]

    async def create_indexes(self) -> None:
        await self._current.create_indexes([IndexModel("name", unique=True)])
        await self._versions.create_indexes([IndexModel([("subscription", 1), ("revision", -1)])])

    async def get(self, subscription_id: str) -> Subscription | None:
        document = await self.document(subscription_id)
        return Subscription.from_json(document) if document else None

    async def revisions(self) -> dict[str, int]:
        """A cheap way to notice a save or a deletion."""
        return {row["_id"]: row["revision"] async for row in self._current.find({}, {"revision": 1})}

    async def document(self, subscription_id: str) -> Json | None:
        row = await self._current.find_one({"_id": subscription_id})
        return self._whole(row) if row else None

    async def document_named(self, name: str) -> Json | None:
        row = await self._current.find_one({"name": stored(name)})
        return self._whole(row) if row else None

    async def id_named(self, name: str) -> str | None:
        row = await self._current.find_one({"name": stored(name)}, ["_id"])
        return row["_id"] if row else None

    async def count(self, alert_type: str | None) -> int:
        return await self._current.count_documents(_of_type(alert_type))

    async def beyond(
        self, name: str | None, limit: int, alert_type: str | None, *, backwards: bool = False
    ) -> list[Json]:
        """The documents whose names follow this one or precede it, the nearest first."""
        bound = {} if name is None else {"name": {"$lt" if backwards else "$gt": name}}
        order = [("name", -1 if backwards else 1)]
        cursor = self._current.find(_of_type(alert_type) | bound, sort=order, limit=limit)
        return [self._whole(row) async for row in cursor]

    async def save(self, document: Json) -> bool:
        """False if another save took the name or the version first, or the subscription is gone."""
        key, revision = document["id"], revision_of(document)
        row = {
            "_id": key,
            "name": document["name"],
            "alertType": document["alertType"],
            "revision": revision,
            **self._content(document),
        }

        async def write(session: Session) -> bool:
            if revision == 1:
                await self._current.insert_one(row, session=session)
            else:
                previous = {"_id": key, "revision": revision - 1}
                if not (await self._current.replace_one(previous, row, session=session)).matched_count:
                    return False
            version = {"subscription": key, "revision": revision, "json": jsontext.dumps(masked(document))}
            await self._versions.insert_one(version, session=session)
            return True

        async with await self._client.start_session() as session:
            try:
                return bool(await session.with_transaction(write))
            except DuplicateKeyError:
                return False

    async def delete(self, subscription_id: str) -> Json | None:
        """It needs no key, so that a subscription whose key is lost can be made anew."""

        async def remove(session: Session) -> Document | None:
            await self._versions.delete_many({"subscription": subscription_id}, session=session)
            return await self._current.find_one_and_delete({"_id": subscription_id}, session=session)

        async with await self._client.start_session() as session:
            row: Document | None = await session.with_transaction(remove)
        return _loaded(row) if row else None

    async def versions(self, subscription_id: str, revision: int | None = None) -> list[Json]:
        """Masked, and the newest first."""
        match = {"subscription": subscription_id} | ({} if revision is None else {"revision": revision})
        return [_loaded(row) async for row in self._versions.find(match, sort=[("revision", -1)])]

    async def encrypt_all(self) -> None:
        """Brings every row under the first key, unless a row shows that the keys are not the right ones."""
        rows = await self._current.find(
            {} if self._cipher.has_key else {"encrypted": {"$exists": True}}
        ).to_list(None)
        try:
            documents = [self._whole(row) for row in rows]
        except KeyMissingError as error:
            log.error("subscriptions cannot be used", reason=str(error))
            return
        for row, document in zip(rows, documents, strict=True):
            if "encrypted" not in row or not self._cipher.is_under_first_key(row["encrypted"]):
                unchanged = {"_id": row["_id"], "revision": row["revision"]}
                await self._current.update_one(unchanged, {"$set": self._content(document)})

    def _content(self, document: Json) -> Document:
        whole = jsontext.dumps(document)  # bytes, since BSON cannot hold every key and text
        if not self._cipher.has_key:
            return {"json": whole}
        return {"json": jsontext.dumps(masked(document)), "encrypted": self._cipher.encrypt(whole)}

    def _whole(self, row: Document) -> Json:
        if "encrypted" not in row:
            return _loaded(row)
        return dict(jsontext.loads(self._cipher.decrypt(row["encrypted"], f"The subscription {row['name']}")))


def _loaded(row: Document) -> Json:
    return dict(jsontext.loads(row["json"]))


def _of_type(alert_type: str | None) -> Document:
    return {"alertType": alert_type} if alert_type else {}
