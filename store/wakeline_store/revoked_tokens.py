"""Tokens that must no longer be accepted, as digests. MongoDB drops each some time after it has expired."""

from datetime import UTC, datetime

from wakeline_store.mongo.connection import Database

# Room for a database whose clock is ahead of the API's.
_KEPT_AFTER_EXPIRY_SECONDS = 7 * 86_400
_LATEST_EXPIRY = datetime(9999, 1, 1, tzinfo=UTC).timestamp()


class RevokedTokens:
    def __init__(self, database: Database) -> None:
        self._rows = database["revoked_tokens"]

    async def create_indexes(self) -> None:
        await self._rows.create_index("expires", expireAfterSeconds=_KEPT_AFTER_EXPIRY_SECONDS)

    async def add(self, digest: bytes, expiry_seconds: float) -> None:
        expires = datetime.fromtimestamp(min(max(expiry_seconds, 0), _LATEST_EXPIRY), UTC)
        await self._rows.update_one({"_id": digest}, {"$set": {"expires": expires}}, upsert=True)

    async def digests(self) -> set[bytes]:
        return {row["_id"] for row in await self._rows.find({}, ["_id"]).to_list(None)}
