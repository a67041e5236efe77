"""The feed of settled events."""

import pytest
from pymongo import MongoClient

from tests.support.changes import ChangeRecorder, hours_ago
from tests.support.deployment import Deployment
from tests.support.events import run_event
from tests.support.replaying import ADD_NAMESPACE, broken, id_of, replay, store
from tests.support.services import Services
from tests.support.waiting import eventually
from wakeline_tools.stack import mongodb
from wakeline_tools.stack.ports import LOOPBACK, free_port
from wakeline_tools.stack.processes import Daemon


class Poller:
    def __init__(self, stack, **parameters):
        self._stack, self.parameters, self.seen = stack, parameters, []
        self.poll()

    def poll(self):
        """The ids and statuses that are new."""
        new = []
        while True:
            page = self._stack.get("events/feed", **self.parameters)
            self.parameters["after"] = page["next"]
            if not page["events"]:
                self.seen += new
                return new
            new += [(event["id"], event["status"]) for event in page["events"]]


@pytest.fixture(scope="module")
def stack(services, tmp_path_factory):
    with Deployment(services, tmp_path_factory.mktemp("feed")) as deployment:
        yield deployment.start()


def test_a_poller_sees_every_processed_event_once_while_a_worker_is_frozen_and_thawed(stack):
    [failed] = store(stack, broken("replayed"))
    second = stack.start_worker()
    poller = Poller(stack, status="processed", limit=200)
    earlier = len(poller.seen)
    events = [run_event(f"job {n % 7}", time=hours_ago()) for n in range(1_500)]
    month_old = run_event("late", time=hours_ago(24 * 31))
    stack.produce(events[:1_000])
    eventually(poller.poll)
    second.freeze()
    try:
        stack.produce([*events[1_000:], month_old])
        eventually(poller.poll)  # the other worker's share overtakes the frozen one's
    finally:
        second.thaw()
    replay(stack, failed, patch=ADD_NAMESPACE)
    stack.drain()
    poller.poll()
    corrected = stack.get(f"events/{failed}")["resolvedBy"]
    expected = [*map(id_of, events), id_of(month_old), corrected]
    assert sorted(poller.seen[earlier:]) == sorted((each, "processed") for each in expected)
    assert second.stop() == 0


def test_an_event_appears_when_it_is_settled_and_again_when_its_status_rises(stack):
    assert stack.worker.stop() == 0
    every, failures = Poller(stack, after="now"), Poller(stack, after="now", status="failed")
    before = dict(every.parameters)
    lax = run_event("lax", run_id="not a uuid")
    assert stack.request("POST", "/api/v1/lineage", json=lax).ok
    assert every.poll() == []
    strict = stack.start_worker(strict=True)
    assert eventually(every.poll) == failures.poll() == [(id_of(lax), "failed")]
    stack.drain()
    assert strict.stop() == 0
    stack.start_worker()
    replay(stack, id_of(lax))
    assert every.poll() == Poller(stack, **before).seen == [(id_of(lax), "processed")]
    assert failures.poll() == []


def test_records_are_those_of_the_list_and_other_writes_do_not_appear(stack):
    start = stack.get("events/feed", after="now")["next"]
    kept, erased = run_event("kept"), run_event("erased")
    ids = [store(stack, event)[0] for event in (kept, erased, broken("dismissed"))]
    poller = Poller(stack, after=start, limit=1)
    assert [each for each, _ in poller.seen] == ids
    first = stack.get("events/feed", after=start, limit=1)
    assert first["events"] == stack.get("events", jobName="kept")["events"]
    assert stack.request("DELETE", f"events/{ids[1]}").ok
    assert stack.request("POST", f"events/{ids[2]}/dismiss").ok
    store(stack, kept, erased)
    assert poller.poll() == []
    assert [each for each, _ in Poller(stack, after=start, limit=1).seen] == [ids[0], ids[2]]


def test_a_first_call_starts_at_the_first_event_and_a_rebuild_adds_nothing(recorder):
    recorder.changes_from(*(events := [run_event("a"), run_event("b")]))
    page = recorder.get("events/feed").json()
    assert [event["id"] for event in page["events"]] == [id_of(event) for event in events]
    recorder.run(recorder.backends[0].rebuilder.rebuild(lambda _: None))
    assert recorder.get("events/feed", after=page["next"]).json()["events"] == []


def test_bad_parameters_are_named(stack):
    good = stack.get("events/feed", after="now")["next"]
    cursors = ["é", "x", "AAAAAAAAAAAA", good[:-4], good[:10] + good[11:], f"{good}!"]
    cursors.append(stack.get("events/feed", after="now", status="failed")["next"])
    for name, value in [*(("after", each) for each in cursors), ("limit", 0), ("status", "pending")]:
        reply = stack.request("GET", "events/feed", params={name: value})
        assert (reply.status_code, reply.json()["validationErrors"][0]["path"]) == (400, name), value


@pytest.fixture
def forgetful(own_servers, tmp_path):
    """A MongoDB whose oplog holds one megabyte."""
    port, daemon = free_port(), Daemon(tmp_path, "mongod")
    network = ["--bind_ip", LOOPBACK, "--port", str(port), "--nounixsocket", "--replSet", mongodb.REPLICA_SET]
    storage = [
        "--dbpath",
        str(tmp_path),
        "--wiredTigerCacheSizeGB",
        "0.25",
        "--oplogSize",
        "1",
        "--syncdelay",
        "1",
    ]
    daemon.start([mongodb.mongo_program(), *network, *storage])
    try:
        mongodb.form_replica_set(daemon, [port])
        yield Services(mongodb.mongo_url(port), "")
    finally:
        daemon.stop()


def test_a_cursor_older_than_the_history_is_gone_and_a_first_call_takes_what_is_left(forgetful):
    with ChangeRecorder(forgetful) as own, MongoClient(forgetful.mongo_url) as client:
        own.changes_from(run_event("forgotten"))
        old = own.get("events/feed").json()["next"]

        def is_gone():
            client["filler"]["filler"].insert_one({"text": "x" * 200_000})
            return own.get("events/feed", after=old).status_code == 410

        eventually(is_gone, 120)
        assert own.get("events/feed", after=old).json()["code"] == "GONE"
        own.changes_from(recent := run_event("recent"))
        assert [event["id"] for event in own.get("events/feed").json()["events"]] == [id_of(recent)]
