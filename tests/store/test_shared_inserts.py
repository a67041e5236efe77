import asyncio
import gc
import weakref

import pytest
from pymongo.errors import OperationFailure

from tests.support.in_process import InProcess
from wakeline_store.mongo.connection import insert_absent
from wakeline_store.mongo.shared_inserts import SharedInserts


@pytest.fixture(scope="module")
def wakeline(services):
    with InProcess(services) as started:
        yield started


def test_inserts_that_come_together_share_a_write_and_agree_with_plain_ones(wakeline):
    database = wakeline.stores[0].database
    callers = [[1, 2], [2, 3], [], [0, 4], [4]]

    async def compare():
        await database["plain"].insert_one({"_id": 0})
        await database["shared"].insert_one({"_id": 0})
        plain = [await insert_absent(database["plain"], [{"_id": n} for n in own]) for own in callers]
        await database.command("profile", 2)
        shared = SharedInserts(database["shared"])
        taken = await asyncio.gather(*(shared.insert_absent([{"_id": n} for n in own]) for own in callers))
        await database.command("profile", 0)
        assert taken == plain == [[], [{"_id": 2}], [], [{"_id": 0}], [{"_id": 4}]]
        assert await database["shared"].distinct("_id") == [0, 1, 2, 3, 4]
        assert await database["system.profile"].count_documents({"command.insert": "shared"}) == 1

    wakeline.run(compare())


def test_a_caller_that_gives_up_stops_no_other_and_a_refusal_reaches_all(wakeline):
    database = wakeline.stores[0].database

    async def insert():
        collection = await database.create_collection("picky", validator={"_id": {"$lt": 10}})
        shared = SharedInserts(collection)
        first, second = (asyncio.create_task(shared.insert_absent([{"_id": n}])) for n in (1, 2))
        await asyncio.sleep(0)
        first.cancel()
        assert await second == []
        assert await collection.count_documents({"_id": 2}) == 1
        both = (shared.insert_absent([{"_id": n}]) for n in (3, 30))
        outcomes = await asyncio.gather(*both, return_exceptions=True)
        assert [isinstance(each, OperationFailure) for each in outcomes] == [True, True]
        assert await shared.insert_absent([{"_id": 5}]) == []

    wakeline.run(insert())


def test_refused_documents_are_not_kept_while_the_refusals_last(wakeline):
    class Row(dict):
        """A plain dict cannot be watched."""

    async def kept():
        collection = await wakeline.stores[0].database.create_collection("full", validator={"_id": 0})
        shared, watched = SharedInserts(collection), weakref.WeakValueDictionary()
        for n in range(1, 21):
            watched[n] = row = Row(_id=n)
            with pytest.raises(OperationFailure):
                await shared.insert_absent([row])
        gc.collect()
        return len(watched)

    assert wakeline.run(kept()) <= 3
