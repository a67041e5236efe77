"""The change log, and what the diagnostics say of a subscription's way through it."""

import pytest

from tests.support.events import dataset, dataset_event, job_event, schema_facet
from tests.support.events_api import EVENTS, S, destination, replace, rule, subscription
from tests.support.waiting import eventually

EVERYTHING = dict.fromkeys(["entityCreated", "entityUpdated", "entityRestored", "entityDeleted"], "*")


@pytest.fixture(scope="module", autouse=True)
def worker(served):
    return served.deployment.start_worker()


def ingest(api, *events):
    """One at a time, so that no two changes are announced as one."""
    for event in events:
        api.deployment.request("POST", "/api/v1/lineage", json=event).raise_for_status()
        api.deployment.drain()
        api.deployment.get(EVENTS)


def tables(*names):
    return [dataset_event(dataset(name, "db")) for name in names]


def names(events):
    return [event["entityFullyQualifiedName"] for event in events]


def report(api, saved, tail, **params):
    """The same by id and by name."""
    by_id = api.get(f"{S}/id/{{id}}/{tail}", params, id=saved["id"])
    assert api.get(f"{S}/name/{{name}}/{tail}", params, name=saved["name"]) == by_id
    return by_id


def counts(api, saved):
    record = report(api, saved, "eventsRecord")
    return [record[f"{kind}EventsCount"] for kind in ("total", "pending", "successful", "failed")]


def is_done(api, saved):
    return api.get(S + "/{id}/processedEvents", id=saved["id"])


def test_change_events_are_selected_by_type_and_time_and_paged_in_order(api):
    start = max((each["timestamp"] + 1 for each in api.get(EVENTS, EVERYTHING)["data"]), default=0)
    changed = dataset_event(dataset("a", "db", schema=schema_facet("id")))
    ingest(api, *tables("a", "b"), job_event("load"), changed)

    def selected(**params):
        return api.get(EVENTS, {"timestamp": start} | params)

    events = selected(**EVERYTHING)["data"]
    assert names(events) == ["db.a", "db.b", "shop.load", "db.a"]
    assert selected()["data"] == selected(entityCreated="dashboard")["data"] == []
    assert selected(entityCreated="dashboard, pipeline", entityUpdated="table")["data"] == events[2:]
    first, last = events[1]["timestamp"], events[2]["timestamp"]
    within = [each for each in events if first <= each["timestamp"] <= last]
    assert selected(**EVERYTHING, timestamp=first, endTs=last)["data"] == within
    assert selected(**EVERYTHING, timestamp=events[-1]["timestamp"] + 1)["data"] == []
    page = selected(**EVERYTHING, limit=2)
    rest = selected(**EVERYTHING, limit=2, after=page["paging"]["after"])
    assert page["data"] + rest["data"] == events
    assert rest["paging"] == {"total": 4, "limit": 2}
    for name, value in [
        ("limit", 0),
        ("limit", 1001),
        ("after", "x"),
        ("timestamp", "now"),
        ("endTs", 2**63),
    ]:
        assert api.call("GET", EVENTS, params={name: value}, status=400).json()["message"].startswith(name)


def test_sent_and_failed_events_are_listed_newest_first_and_counted_once(api, hook):
    good = api.create(subscription("good", destination(hook.url), resources=["table"]))
    rejecting = destination(f"{hook.url}/422")
    bad = api.create(subscription("bad", rejecting, rejecting, resources=["table"], retries=0))
    ingest(api, *tables("c", "d"), job_event("unwanted"))
    eventually(lambda: is_done(api, good) and is_done(api, bad))

    assert (counts(api, good), counts(api, bad)) == ([2, 0, 2, 0], [2, 0, 0, 2])
    sent = report(api, good, "listSuccessfullySentChangeEvents")
    assert names(sent) == ["db.d", "db.c"]
    assert report(api, good, "listSuccessfullySentChangeEvents", limit=1, paginationOffset=1) == sent[1:]
    assert report(api, good, "listSuccessfullySentChangeEvents", limit=0) == []
    failed = report(api, bad, "failedEvents")
    assert names(each["changeEvent"] for each in failed) == ["db.d", "db.d", "db.c", "db.c"]
    assert {each["failingSubscriptionId"] for each in failed} == {each["id"] for each in bad["destinations"]}
    assert api.get(S + "/listAllFailedEvents", {"source": "SUBSCRIBER"}) == failed
    assert report(api, bad, "failedEvents", source="PUBLISHER") == report(api, good, "failedEvents") == []

    listing = S + "/id/{id}/listEvents"
    assert api.get(listing, {"limit": 5000, "paginationOffset": 1}, id=good["id"]) == {
        "data": [{"status": "successful", "data": sent[1:], "timestamp": sent[1]["timestamp"]}],
        "paging": {"total": 2, "offset": 1, "limit": 1000},
    }
    assert [
        each["data"][0] for each in api.get(listing, {"status": "failed"}, id=bad["id"])["data"]
    ] == failed
    assert api.get(listing, {"status": "successful"}, id=bad["id"])["paging"]["total"] == 0
    for params in ({"status": "pending"}, {"limit": -1}, {"paginationOffset": 2**63}):
        api.call("GET", listing, params=params, status=400, id=bad["id"])

    target = {"destinationId": bad["destinations"][0]["id"]}
    status = api.get(S + "/{id}/status/{destinationId}", id=bad["id"], **target)
    assert status["lastFailedStatusCode"] == 422
    assert api.get(S + "/name/{name}/status/{destinationId}", name="bad", **target) == status
    assert report(api, bad, "destinations")[0]["statusDetails"] == status
    api.call("GET", S + "/{id}/status/{destinationId}", status=404, id=good["id"], **target)


@pytest.mark.parametrize(
    ("prefix", "fields"),
    [("e", {"resources": ["table"]}), ("f", {"input": {"filters": [rule("filterByFqn", fqnList=["db"])]}})],
)
def test_a_paused_subscription_shows_its_backlog_until_it_is_skipped(api, hook, prefix, fields):
    saved = api.create(subscription("paused", destination(hook.url), enabled=False, **fields))
    ingest(api, *tables(f"{prefix}1", f"{prefix}2"), job_event(prefix))
    status = api.get(
        S + "/{id}/status/{destinationId}", id=saved["id"], destinationId=saved["destinations"][0]["id"]
    )
    assert (status, report(api, saved, "destinations")) == ({"status": "disabled"}, [])
    assert (is_done(api, saved), counts(api, saved)) == (False, [2, 2, 0, 0])
    info = report(api, saved, "diagnosticInfo", limit=1, paginationOffset=1)
    assert names(info.pop("totalUnprocessedEventsList")) == [f"db.{prefix}2"]
    assert names(info.pop("relevantUnprocessedEventsList")) == [f"db.{prefix}1"]
    assert report(api, saved, "diagnosticInfo", listCountOnly="true") == info
    assert (info["totalUnprocessedEventsCount"], info["relevantUnprocessedEventsCount"]) == (3, 2)
    assert info["startingOffset"] == info["currentOffset"] == info["latestOffset"] - 3

    moved = api.call("PUT", S + "/name/{name}/syncOffset", name="paused").json()
    assert moved["startingOffset"] == moved["currentOffset"] == info["latestOffset"]
    assert (is_done(api, saved), counts(api, saved)) == (True, [0, 0, 0, 0])
    api.patch(saved, replace("/enabled", True))
    ingest(api, *tables(f"{prefix}3"))
    eventually(lambda: is_done(api, saved))
    assert [int(got.headers["X-Wakeline-Offset"]) for got in hook.requests] == [info["latestOffset"] + 1]


def test_an_event_that_is_being_retried_counts_as_failed_and_not_as_pending(api, hook):
    saved = api.create(subscription("stuck", destination(f"{hook.url}/503"), retries=0))
    ingest(api, *tables("g1", "g2"))
    eventually(lambda: api.get(S + "/listAllFailedEvents"))
    assert counts(api, saved) == [2, 1, 0, 1]
