import asyncio
from contextlib import closing

import pytest
from pymongo import MongoClient, WriteConcern

from tests.support.events import run_event
from tests.support.in_process import InProcess
from wakeline_service.ingest.ingestor import Message
from wakeline_store.events.totals import EventTotals
from wakeline_store.mongo.connection import connect
from wakeline_tools.stack.mongodb import form_replica_set, mongo_url, start_mongod
from wakeline_tools.stack.ports import free_port


def test_totals_agree_with_a_count_and_stop_reading_the_processed_events(services):
    with InProcess(services) as wakeline, MongoClient(services.mongo_url) as client:
        database, ingestor = client[wakeline.settings.mongo_db], wakeline.backends[0].ingestor

        def totals():
            return [wakeline.get("events", **each).json()["total"] for each in ({}, {"status": "processed"})]

        wakeline.store(*(run_event(f"job_{n}") for n in range(200)))
        assert totals() == [200, 200]
        wakeline.store(run_event("one_more"))
        wakeline.run(ingestor.process([Message(b"not json")]))
        database["events"].insert_one({"_id": b"gone", "status": "erased"})
        database.command("profile", 2)
        assert totals() == [202, 201]
        database.command("profile", 0)
        counts = database["system.profile"].find({"command.aggregate": "events"})
        assert 0 < sum(each["keysExamined"] for each in counts) < 20


def test_a_running_total_that_is_wrong_is_not_used(services, monkeypatch):
    with InProcess(services) as wakeline:
        wakeline.store(*(run_event(f"job_{n}") for n in range(3)))
        database = wakeline.stores[0].database
        totals = EventTotals(database)

        async def after_a_crash(_collection):
            return 7

        monkeypatch.setattr(type(database["events"]), "estimated_document_count", after_a_crash)
        assert [wakeline.run(totals.with_statuses(["processed"])) for _ in range(2)] == [3, 3]


@pytest.fixture(scope="module")
def wakeline(services):
    with InProcess(services) as started:
        yield started


@pytest.fixture
def confirmed(wakeline):
    """Totals that trust the running total of three processed rows."""
    database = wakeline.stores[0].database

    async def confirm():
        await database["events"].delete_many({})
        await database["events"].insert_many([{"status": "processed"} for _ in range(3)])
        totals = EventTotals(database)
        assert await totals.with_statuses(["processed"]) == 3
        return totals

    return wakeline.run(confirm())


@pytest.mark.parametrize("times", [1, 2, 100])
@pytest.mark.parametrize("change", ["arrives", "is pruned"])
def test_other_events_that_come_or_go_between_the_reads_leave_the_total_exact(
    wakeline, confirmed, monkeypatch, change, times
):
    events = wakeline.stores[0].database["events"]
    running_total, left = type(events).estimated_document_count, iter(range(times))

    async def then_a_write(collection):
        rows = await running_total(collection)
        if next(left, None) is not None:
            write = events.insert_one if change == "arrives" else events.delete_one
            await write({"status": "failed"})
        return rows

    async def total():
        await events.insert_many([{"status": "failed"} for _ in range(20)])
        monkeypatch.setattr(type(events), "estimated_document_count", then_a_write)
        return await confirmed.with_statuses(["processed"])

    assert wakeline.run(total()) == 3


def test_a_crash_during_the_reads_is_noticed(wakeline, confirmed, monkeypatch):
    async def another_server():
        return "restarted"

    async def after_a_crash(_collection):
        monkeypatch.setattr(confirmed, "_server", another_server)
        return 7

    monkeypatch.setattr(
        type(wakeline.stores[0].database["events"]), "estimated_document_count", after_a_crash
    )
    assert [wakeline.run(confirmed.with_statuses(["processed"])) for _ in range(2)] == [3, 3]


def test_an_event_that_the_majority_lacks_yet_does_not_pass_for_processed(own_servers, tmp_path):
    port = free_port()
    mongod = start_mongod(tmp_path, port, options=["--setParameter", "enableTestCommands=1"])

    async def totals():
        with closing(connect(mongo_url(port))) as client:
            events = client["lagging"]["events"]
            await events.create_index("status", name="status")
            await events.insert_one({"status": "processed"})
            totals = EventTotals(events.database)
            before = await totals.with_statuses(["processed"])
            await client.admin.command("configureFailPoint", "disableSnapshotting", mode="alwaysOn")
            await events.with_options(write_concern=WriteConcern(w=1)).insert_one({"status": "failed"})
            assert await events.count_documents({}) == 1
            return before, await totals.with_statuses(["processed"])

    try:
        form_replica_set(mongod, [port])
        assert asyncio.run(totals()) == (1, 1)
    finally:
        mongod.stop(1)
