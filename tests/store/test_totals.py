from pymongo import MongoClient

from tests.support.events import run_event
from tests.support.in_process import InProcess
from wakeline_service.ingest.ingestor import Message
from wakeline_store.events.totals import EventTotals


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
