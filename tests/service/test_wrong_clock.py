"""An event dated far ahead counts by its first receipt, on every path that gives it an order."""

import asyncio
from contextlib import aclosing

import pytest
from pymongo import MongoClient

from tests.cost.meter import Meter
from tests.support.events import at, dataset, encode, facet, new_run_id, run_event, schema_facet
from tests.support.in_process import InProcess
from wakeline_lineage.parse.parser import event_id_of
from wakeline_schemas.ids import parse_event_id
from wakeline_schemas.times import parse_bound, time_of
from wakeline_service.ingest.ingestor import Message
from wakeline_store.mongo.window import Window

pytestmark = pytest.mark.slow

WRONG = "2099-01-01T00:00:00Z"
DAY = 86_400


def load(version, time, event_type="COMPLETE", **extra):
    """A run whose input, output column and owner are all named `version`."""
    return run_event(
        "load",
        event_type,
        time=time,
        inputs=[version],
        outputs=[dataset("orders", schema=schema_facet(version))],
        job_facets={"ownership": facet("Ownership", owners=[{"name": version}])},
        **extra,
    )


def key_of(event):
    return parse_event_id(event_id_of(encode(event)))


class Site:
    def __init__(self, product, monkeypatch):
        self.product, self.run, self._monkeypatch = product, product.run, monkeypatch
        self.backend, self.other = product.backends
        self.store = self.backend.store

    def set_clock(self, *seconds):
        """Each reading takes the next of these, and the last one stays."""
        readings = [parse_bound(at(each)) for each in seconds]
        for module in ("service.ingest.writing", "store.events.writing", "store.events.pending"):
            self._monkeypatch.setattr(
                f"wakeline_{module}.now", lambda: readings.pop(0) if len(readings) > 1 else readings[0]
            )

    def send(self, second, *events):
        self.set_clock(second)
        self.run(self.backend.ingestor.process([Message(encode(event)) for event in events]))

    def get(self, path, **parameters):
        reply = self.product.get(path, **parameters)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def items(self, path, **parameters):
        return self.get(path, **parameters)[path]

    def asset(self, name, **parameters):
        [found] = self.items("assets", name=name)
        return self.get(f"assets/{found['id']}", **parameters)

    def inputs(self, **parameters):
        graph = self.get("graph", asset=self.asset("load")["id"], direction="upstream", **parameters)
        return {node["name"] for node in graph["nodes"]} - {"load"}

    def assert_current(self, version):
        job, table = self.asset("load"), self.asset("orders")
        assert self.inputs() == {version}
        assert [column["name"] for column in table["columns"]] == [version]
        assert job["facets"]["ownership"]["owners"] == [{"name": version}]
        assert version in str(job["owners"])

    def assert_moves_on(self):
        """For an event `wrong` that was first received at second 100."""
        self.assert_current("wrong")
        self.send(5 * DAY, load("old", at(0)), load("new", at(200)))
        self.assert_moved_on()
        self.rebuild()
        self.assert_moved_on()

    def assert_moved_on(self):
        self.assert_current("new")
        for second, version in ((99, "old"), (100, "wrong"), (199, "wrong"), (200, "new")):
            assert self.inputs(asOf=at(second)) == {version}
        assert self.inputs(asOf="2100-01-01") == {"new"}
        assert self.inputs(since=at(50), until=at(150)) == {"wrong"}
        assert self.inputs(since=at(150)) == {"new"}
        assert [run["endedAt"] for run in self.items("runs")] == [at(200), at(100), at(0)]
        assert [event["eventTime"] for event in self.items("events")] == [WRONG, at(200), at(0)]
        [shown] = self.items("events", **{"from": "2098-01-01"})
        assert (shown["eventTime"], shown["createdAt"], shown["status"]) == (WRONG, at(100), "processed")
        assert self.items("events", **{"from": at(50), "to": at(150)}) == []

    def rebuild(self):
        self.run(self.backend.rebuilder.rebuild(lambda _count: None))


@pytest.fixture
def site(services, monkeypatch):
    monkeypatch.setattr("wakeline_store.graph.generations.GRACE_SECONDS", 0)
    with InProcess(services) as product:
        yield Site(product, monkeypatch)


@pytest.fixture
def database(site, services):
    with MongoClient(services.mongo_url) as client:
        yield client[site.product.settings.mongo_db]


def test_a_redelivery_keeps_the_first_receipt(site, database):
    wrong = load("wrong", WRONG)
    site.send(100, wrong)
    site.send(3 * DAY, wrong)
    site.assert_moves_on()
    assert {name for name in database.events.index_information() if "receipt" in name} == {
        "receipt2_runId",
        "receipt2_shape2",
    }
    assert database.events.count_documents({"receipt2": {"$exists": True}}) == 1


def test_two_workers_that_both_find_it_new_agree(site, monkeypatch):
    record, both_here, first_done = site.store.writer.record_receipt, asyncio.Barrier(2), asyncio.Event()

    async def in_turn(arrivals, moment):
        await both_here.wait()
        if moment != parse_bound(at(100)):
            await first_done.wait()
        await record(arrivals, moment)
        first_done.set()

    async def race(message):
        await asyncio.gather(*(each.ingestor.process([message]) for each in site.product.backends))

    for store in site.product.stores:
        monkeypatch.setattr(store.writer, "record_receipt", in_turn)
    site.set_clock(100, 300)
    site.run(race(Message(encode(load("wrong", WRONG)))))
    site.assert_moves_on()


def test_a_crash_after_its_lineage_keeps_the_first_receipt(site, monkeypatch):
    async def crash(*_):
        raise InterruptedError

    wrong, ingestor = load("wrong", WRONG), site.other.ingestor
    site.set_clock(100)
    arrivals = site.run(ingestor.parse([Message(encode(wrong))]))
    monkeypatch.setattr(site.other.store.writer, "write_outcomes", crash)
    with pytest.raises(InterruptedError):
        site.run(ingestor.writer.write(arrivals, site.run(ingestor.bring_up_to_date(arrivals))))
    site.send(3 * DAY, wrong)
    site.assert_moves_on()


def test_a_posted_event_counts_from_its_post(site):
    wrong = load("wrong", WRONG)
    site.set_clock(100)
    site.run(site.store.pending.add(site.run(site.backend.ingestor.parse([Message(encode(wrong))]))))
    site.send(3 * DAY, wrong)
    site.assert_moves_on()


@pytest.mark.parametrize("is_posted", [False, True])
def test_those_of_one_batch_keep_their_own_order(site, is_posted):
    events = [load(f"day{day}", f"2099-01-{day}T00:00:00Z") for day in range(29, 9, -1)]
    site.set_clock(100)
    if is_posted:
        site.run(
            site.store.pending.add(
                site.run(site.backend.ingestor.parse([Message(encode(e)) for e in events]))
            )
        )
    site.send(100, *events)
    site.assert_current("day29")
    assert [run["runId"] for run in site.items("runs")] == [event["run"]["runId"] for event in events]


def test_a_failure_that_passes_later_counts_from_its_failure(site):
    wrong = load("wrong", WRONG, run_id="not a UUID")
    strict = type(site.backend)(site.product.settings.model_copy(update={"strict": True}))
    site.set_clock(100)
    try:
        site.run(strict.ingestor.process([Message(encode(wrong))]))
    finally:
        strict.store.close()
    assert [event["status"] for event in site.items("events")] == ["failed"]
    site.send(3 * DAY, wrong)
    site.assert_moves_on()


def test_a_rebuild_mends_what_an_older_release_ordered(site, monkeypatch):
    wrong = load("wrong", WRONG)
    with monkeypatch.context() as older:
        for module in ("service.ingest.writing", "store.graph.history"):
            older.setattr(f"wakeline_{module}.is_misdated", lambda *_: False)
        site.send(100, wrong)
    site.send(DAY, load("old", at(0)), load("new", at(200)), wrong)
    site.assert_current("wrong")
    assert site.inputs(asOf=at(150)) == {"old"}
    site.run(site.store.generations.begin())
    site.send(2 * DAY, wrong)
    site.assert_current("wrong")
    site.rebuild()
    site.assert_moved_on()


@pytest.mark.parametrize(("ahead", "current"), [(DAY, "ahead"), (DAY + 1, "new")])
def test_the_limit_is_a_day_after_the_first_receipt(site, ahead, current):
    event = load("ahead", at(ahead))
    site.send(0, event)
    site.send(3 * DAY, event, load("new", at(200)))
    site.assert_current(current)


def test_erasing_repairs_by_receipt(site):
    wrong, newer, newest = load("wrong", WRONG), load("new", at(200)), load("newest", at(300))
    site.send(100, load("old", at(0)), wrong, newer, newest)
    for event, current in ((newest, "new"), (newer, "wrong"), (wrong, "old")):
        site.run(site.backend.remover.erase(key_of(event)))
        site.assert_current(current)
    site.send(DAY, wrong)
    site.assert_current("old")


def test_pruning_goes_by_receipt_and_keeps_what_is_current(site):
    def prune(second):
        site.run(site.backend.pruner.prune(parse_bound(at(second)), lambda _count: None))
        return [event["eventTime"] for event in site.items("events")]

    site.send(100, load("old", at(0)), load("wrong", WRONG))
    assert prune(150) == [WRONG]
    site.assert_current("wrong")
    site.send(200, load("new", at(200)))
    assert prune(100) == [WRONG, at(200)]
    assert prune(101) == [at(200)]
    site.assert_current("new")


def test_one_run_and_structure_with_events_of_both_kinds(site):
    run_id, seconds = new_run_id(), [0, 100, 200, 300, 400]
    events = [
        load(
            "same",
            f"{2099 - second // 100}-01-01T00:00:00Z" if second % 200 else at(second),
            "RUNNING",
            run_id=run_id,
        )
        for second in seconds
    ]
    for second, event in zip(seconds, events, strict=True):
        site.send(second, event)
    history = site.store.generations.get(1).history
    [structure] = {each.structure for each in site.run(history.of_events([*map(key_of, events)]))}

    async def times(occurrences):
        async with aclosing(occurrences):
            return [time_of(each.order) async for each in occurrences]

    moments = [parse_bound(at(second)) for second in seconds]
    assert site.run(times(history.successes([structure]))) == moments[::-1]
    for start in (None, *moments, moments[-1] + 1):
        for end in (None, *moments, parse_bound("2100-01-01")):
            window = Window(start, end)
            expected = [moment for moment in moments if window.holds(moment)]
            for found in (history.of_runs([run_id], window), history.of_structures([([structure], window)])):
                assert sorted(time_of(each.order) for each in site.run(found)) == expected
            seen = site.run(history.seen_ranges([structure], window)).values()
            assert [time_of(order) for each in seen for order in (each.first, each.last)] == (
                expected[:1] + expected[-1:]
            )
            if start is None and end is not None:
                assert site.run(times(history.backwards(run_id, end))) == expected[::-1]


def test_an_ordinary_event_is_stored_by_one_insert(site, database):
    database.command("profile", 2)
    site.send(0, load("ahead", at(14 * 3_600)))
    database.command("profile", 0)
    sent = database.system.profile.find({"ns": f"{database.name}.events"})
    assert [each["op"] for each in sent] == ["query", "insert"]


def test_a_clock_that_stays_wrong_does_not_make_the_latest_dearer(site, database):
    site.send(100, load("same", at(0)), *(load("same", WRONG) for _ in range(200)))
    [structure] = database.events.distinct("shape1")
    with Meter(database).measuring() as cost:
        seen = site.run(site.store.generations.get(1).history.seen_ranges([structure]))[structure]
    assert [time_of(seen.first), time_of(seen.last)] == [parse_bound(at(0)), parse_bound(at(100)) + 199]
    assert 0 < cost.keys + cost.documents < 30
