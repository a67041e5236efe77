"""Who folds, and what a fold does about an exception in its own code."""

import asyncio

import pytest

from tests.support.events import encode, run_event
from tests.support.in_process import InProcess
from wakeline_service.fold import folder
from wakeline_service.ingest.ingestor import Message


@pytest.fixture
def local(services):
    with InProcess(services) as started:
        yield started


def store(local, *jobs):
    local.run(local.backends[0].ingestor.process([Message(encode(run_event(job))) for job in jobs]))


def names(local):
    return {asset["name"] for asset in local.get("assets").json()["assets"]}


def test_an_exception_in_the_fold_of_one_job_is_contained(local, monkeypatch):
    absorb = folder.absorb

    async def faulty(batch, occurrences):
        await absorb(batch, occurrences)
        if any(asset.name == "bad" for asset in batch.assets.states.values()):
            raise KeyError("a secret from the event")

    monkeypatch.setattr(folder, "absorb", faulty)
    store(local, "a", "bad", "b", "c")
    assert names(local) == {"a", "b", "c"}
    [job] = local.get("stats").json()["setAside"]["jobs"]
    assert job["name"] == "bad"
    assert job["reason"].startswith("KeyError in faulty")
    assert "secret" not in job["reason"]

    monkeypatch.undo()
    local.run(local.backends[0].set_aside.retry(None))
    assert names(local) == {"a", "bad", "b", "c"}


def test_an_undecodable_entry_that_arrives_during_a_failing_fold_is_set_aside(local, monkeypatch):
    arriving = [{"body": b"not an entry"}]

    async def faulty(batch, occurrences):
        if arriving:
            await batch.generation.outbox.collection.insert_one(arriving.pop())
        raise KeyError

    monkeypatch.setattr(folder, "absorb", faulty)
    store(local, "bad")
    assert names(local) == set()
    assert {job["name"] for job in local.get("stats").json()["setAside"]["jobs"]} == {"bad", None}


def test_a_reader_folds_only_when_no_worker_is_alive(local, monkeypatch):
    backend = local.backends[0]
    activity = backend.store.activity
    has_live_worker = activity.has_live_worker
    store(local, "a")

    async def read():
        asked = asyncio.Queue()

        async def watched():
            asked.put_nowait(answer := await has_live_worker())
            return answer

        monkeypatch.setattr(activity, "has_live_worker", watched)
        outbox = (await backend.store.generations.active()).outbox
        # A report from the far future stays fresh, however slowly this test runs.
        workers = backend.store.database["workers"]
        await workers.insert_one({"seenAt": 2**62})
        reader = asyncio.create_task(backend.folds.folded())
        assert [await asked.get() for _ in range(5)] == [True] * 5
        assert (reader.done(), await outbox.length()) == (False, 1)
        await workers.delete_many({})
        await reader
        assert await outbox.length() == 0

    local.run(read())
    assert names(local) == {"a"}
