"""How far the change log has been published to Kafka."""

from wakeline_store.mongo.connection import Database


class TopicPosition:
    def __init__(self, database: Database) -> None:
        self._meta = database["meta"]

    async def take_up(self) -> int:
        """The last offset that was published. From now on, later entries are kept for the topic."""
        await self.advance(0)
        return await self.held_from() or 0

    async def advance(self, offset: int) -> None:
        # Never back: a publisher that was stalled may report an old batch.
        change = {"$max": {"offset": offset}, "$set": {"on": True}}
        await self._meta.update_one({"_id": "topic"}, change, upsert=True)

    async def let_go(self) -> None:
        """A topic that is switched off keeps its position, but no longer holds back pruning."""
        await self._meta.update_one({"_id": "topic"}, {"$set": {"on": False}})

    async def held_from(self) -> int | None:
        position = await self._meta.find_one({"_id": "topic", "on": True})
        return int(position["offset"]) if position else None
