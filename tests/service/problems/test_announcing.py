"""A problem is announced once, and again only after it has ended."""

import json

import pytest

from tests.support.checking import Checking, hourly, owned_by, results, write
from tests.support.events import dataset, schema_facet, symlinks_facet
from wakeline_delivery.chat import describe
from wakeline_schemas.changes.models import ChangeEvent
from wakeline_schemas.subscriptions.model import Rule, Subscription
from wakeline_service.problems import checker
from wakeline_service.subscriptions.matching import Matcher


def test_a_failed_test_is_announced_again_only_after_it_has_passed(wakeline, ns):
    begun, ended = "+failedTest orders", "-failedTest orders"
    assert wakeline.announced(ns, results(ns, "orders", 4, unique=False)) == [begun]
    assert wakeline.announced(ns, results(ns, "orders", 3, unique=False)) == [begun]
    assert wakeline.announced(ns, results(ns, "orders", 2, unique=True)) == [begun, ended]
    assert wakeline.announced(ns, results(ns, "orders", 1, unique=False)) == [begun, ended, begun]


def test_lateness_is_announced_by_a_worker_and_not_by_a_reader(wakeline, ns):
    wakeline.entries(*hourly(ns, "orders", 9))
    assert (wakeline.listed(ns), wakeline.problem_entries(ns)) == ([("late", "orders")], [])
    assert (
        wakeline.announced(ns) == wakeline.announced(ns, write(ns, "orders", 1, "FAIL")) == ["+late orders"]
    )
    assert wakeline.announced(ns, write(ns, "orders")) == ["+late orders", "-late orders"]


def test_a_table_that_only_looked_late_while_its_events_were_unread_is_not_announced(wakeline, ns):
    wakeline.entries(*hourly(ns, "orders", 8))
    assert wakeline.listed(ns) == [("late", "orders")]
    assert wakeline.announced(ns, *hourly(ns, "orders", 0)) == []


def test_old_history_is_listed_but_not_announced(wakeline, ns):
    old = [*hourly(ns, "orders", 500), results(ns, "orders", 500, unique=False, not_null=False)]
    assert (wakeline.announced(ns, *old), len(wakeline.listed(ns))) == ([], 3)
    again = results(ns, "orders", unique=False, not_null=True)
    assert wakeline.announced(ns, again) == ["+failedTest orders"]


def test_a_check_that_crashes_or_is_overtaken_announces_nothing_twice(wakeline, ns, monkeypatch):
    wakeline.check()
    wakeline.entries(results(ns, "orders", unique=False))
    first, second = (backend.checker for backend in wakeline.backends)
    announce, evaluate = checker.announce, checker.evaluate

    async def crash(*arguments):
        await announce(*arguments)
        raise InterruptedError

    async def freeze(*arguments):
        await evaluate(*arguments)
        monkeypatch.undo()
        await wakeline.stores[0].database["leases"].update_one({"_id": "check"}, {"$set": {"expires": None}})
        assert await second.check()

    monkeypatch.setattr(checker, "announce", crash)
    with pytest.raises(InterruptedError):
        wakeline.run(first.check())
    monkeypatch.undo()
    monkeypatch.setattr(checker, "evaluate", freeze)
    wakeline.run(first.check())
    assert wakeline.announced(ns) == ["+failedTest orders"]


def test_a_rebuild_and_an_upgrade_announce_nothing_and_lose_nothing(services, ns):
    with Checking(services) as wakeline:
        told = wakeline.announced(ns, results(ns, "orders", 2, unique=False), *hourly(ns, "stale", 9))
        wakeline.entries(results(ns, "items", 1, unique=False))  # not checked before the switch
        wakeline.run(wakeline.backends[0].rebuilder.rebuild(lambda _count: None))
        assert wakeline.announced(ns) == (told := [*told, "+failedTest items"])
        listed = wakeline.listed(ns)
        assert len(told) == len(listed) == 3
        late = wakeline.get("assets", health="late").json()["assets"]
        assert [asset["name"] for asset in late] == ["stale"]

        for name in ("health", "problems"):  # as in a database of an older format
            wakeline.run(_empty(wakeline.stores[0].database[name]))
        wakeline.run(wakeline.backends[0].rebuilder.rebuild(lambda _count: None))
        assert (wakeline.announced(ns), wakeline.listed(ns)) == (told, listed)


async def _empty(collection):
    await collection.delete_many({})


def test_erasing_an_event_takes_its_problem_and_its_text_away(wakeline, ns):
    wakeline.entries(write(ns, "orders", 1))
    wakeline.announced(ns, results(ns, "orders", confidential=False))
    [entry] = wakeline.problem_entries(ns)
    assert b"confidential" in entry.body
    [event] = wakeline.get("events", jobNamespace=ns, jobName="test_orders").json()["events"]
    wakeline.run(wakeline.backends[0].remover.erase(bytes.fromhex(event["id"][4:].replace("-", ""))))
    assert wakeline.listed(ns) == []
    [entry] = wakeline.problem_entries(ns)
    assert b"confidential" not in entry.body
    assert describe(entry.body)[0] == "Table fails a test"


def test_subscriptions_select_problems_and_chat_messages_tell_them(wakeline, ns):
    facets = {"schema": schema_facet("id"), "ownership": owned_by("sales")}
    path = write(f"{ns}-files", "path", 1, symlinks=symlinks_facet(dataset("orders", ns)))
    wakeline.entries(write(ns, "orders", 2, **facets), path, write(ns, "revenue", inputs=["orders"]))
    wakeline.announced(ns, results(ns, "orders", 1, unique=False))
    wakeline.announced(ns, *hourly(ns, "stale", 9))
    wakeline.announced(ns, results(ns, "orders", unique=True))
    failed, late, recovered = wakeline.problem_entries(ns)
    entries = [
        entry for entry in wakeline.run(wakeline.stores[0].changes.read(0)) if ns.encode() in entry.body
    ]

    def select(*rules):
        rules = tuple(Rule(name=name, effect="include", values=tuple(values)) for name, *values in rules)
        subscription = Subscription(id="s", name="s", resource="table", rules=rules)
        return wakeline.run(Matcher(wakeline.stores[0].generations, subscription).select(entries))

    assert select(["GetTableFailedTests"]) == [failed]
    assert select(["GetTableLateness"]) == [late]
    assert select(["GetTableRecoveries"]) == [recovered]
    assert select(["GetTableProblems"]) == [failed, late]
    assert select(["GetTableProblems"], ["filterByUpstreamOf", f"{ns}.revenue"]) == [failed]
    for rule in (["filterByFqn", f"{ns}.orders"], ["filterByFqn", f"{ns}-files"], ["filterByOwner", "sales"]):
        assert select(["GetTableProblems"], rule) == [failed]
    assert not {failed, late, recovered} & {*select(["GetTableSchemaChanges"])}

    event = ChangeEvent.from_bytes(failed.body)
    assert event.previous_version == event.current_version
    assert [column["name"] for column in json.loads(event.entity)["columns"]] == ["id"]
    title, name, message, owners = describe(failed.body)
    assert (title, name, "unique" in message, owners) == (
        "Table fails a test",
        f"{ns}.orders",
        True,
        "Owners: sales",
    )
    assert [describe(entry.body)[0] for entry in (late, recovered)] == ["Table is late", "Table recovered"]
