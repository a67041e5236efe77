"""The event routes as a client sees them. Tests share a deployment, and each keeps to its own namespace."""

import json
import re
import uuid
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import pytest

from tests.support.deployment import Deployment
from tests.support.events import (
    PRODUCER,
    at,
    column_lineage_facet,
    dataset,
    dataset_event,
    encode,
    facet,
    job_event,
    parent_facet,
    run_event,
    symlinks_facet,
)
from tests.support.replies import assert_error
from wakeline_api.tokens import issue_token
from wakeline_lineage.parse.parser import event_id_of

READ_FROM_THE_EVENT = {"eventType", "eventTime", "producer", "runId", "jobNamespace", "jobName"}
PUBLIC_FIELDS = READ_FROM_THE_EVENT | {
    "id",
    "status",
    "assetsCreated",
    "relationsCreated",
    "createdAt",
    "processedAt",
}
UTC_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.(?!0+Z)\d{3,})?Z")
UNKNOWN_EVENT = "evt-00000000-0000-5000-8000-000000000000"
RUN_ID = "0b9d6a52-4f0e-4c61-9d57-3a1f7e2c8b10"
UPPER_CASE_RUN_ID = "7C1E9F04-AB52-4D3E-8F60-5D2A9B7C1E33"


@pytest.fixture(scope="module")
def api(services, tmp_path_factory):
    with Deployment(services, tmp_path_factory.mktemp("events")) as deployment:
        deployment.start()
        yield deployment


@pytest.fixture
def namespace():
    return f"test-{uuid.uuid4().hex}"


def ingest(deployment, *events):
    """Returns the events' ids once they are stored."""
    messages = [event if isinstance(event, bytes) else encode(event) for event in events]
    deployment.produce(messages)
    deployment.drain()
    return [event_id_of(message) for message in messages]


def record_of(deployment, event):
    [event_id] = ingest(deployment, event)
    return deployment.get(f"events/{event_id}")


def ids(page):
    return [event["id"] for event in page["events"]]


def cursor_pages(api, **params):
    page = api.get("events", **params)
    yield page
    while page["nextCursor"] is not None:
        page = api.get("events", cursor=page["nextCursor"], **params)
        yield page


@pytest.fixture(scope="module")
def crowd(api):
    """The ids, in the default order, of 60 events that share one time."""
    return sorted(ingest(api, *(run_event(namespace="crowd") for _ in range(60))), reverse=True)


@pytest.fixture(scope="module")
def timeline(api):
    times = {
        "eve": "2025-03-01T23:59:59.999999Z",
        "midnight": "2025-03-02T00:00:00Z",
        "eight": "2025-03-02T10:00:00+02:00",
        "micro": "2025-03-02T08:00:00.000001Z",
        "nano": "2025-03-02T08:00:00.000002700Z",
        "nine": "2025-03-02T04:00:00-05:00",
    }
    ingest(api, *(run_event(job, namespace="timeline", time=time) for job, time in times.items()))


@pytest.fixture(scope="module")
def assorted(api):
    events = {
        "start": run_event("load", "START", namespace="assorted", run_id=RUN_ID, inputs=["assorted.raw"]),
        "complete": run_event("load", "COMPLETE", namespace="assorted", run_id=RUN_ID),
        "upper": run_event("Load", "FAIL", namespace="assorted", run_id=UPPER_CASE_RUN_ID),
        "loose": run_event("export", "complete", namespace="assorted", run_id="Nightly-7"),
        "static": job_event("export", namespace="assorted", producer="https://other.example"),
        "invalid": run_event("broken", "START", namespace="assorted", run_id=""),
    }
    return dict(zip(events, ingest(api, *events.values()), strict=True))


class TestRecord:
    def test_a_processed_event_shows_the_public_fields(self, api, namespace):
        event = run_event(
            namespace=namespace, time="2025-03-02T10:15:00.25+02:00", inputs=["a"], outputs=["b"]
        )
        record = record_of(api, event)
        assert record.keys() >= PUBLIC_FIELDS
        assert not record.keys() & {"error", "warnings"}
        assert re.fullmatch(r"evt-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", record["id"])
        assert (record["status"], record["eventType"], record["producer"]) == (
            "processed",
            "COMPLETE",
            PRODUCER,
        )
        assert (record["jobNamespace"], record["jobName"]) == (namespace, "load_orders")
        assert record["runId"] == event["run"]["runId"]
        assert re.fullmatch(r"2025-03-02T08:15:00\.250+Z", record["eventTime"])
        assert UTC_TIME.fullmatch(record["createdAt"])
        assert UTC_TIME.fullmatch(record["processedAt"])

    def test_a_whole_second_has_no_fraction(self, api):
        assert (
            record_of(api, run_event(time="2025-03-02T08:15:00.000Z"))["eventTime"] == "2025-03-02T08:15:00Z"
        )

    def test_job_and_dataset_events_have_nulls_for_what_they_lack(self, api, namespace):
        of_job = record_of(api, job_event(namespace=namespace))
        of_dataset = record_of(api, dataset_event(dataset("orders", namespace)))
        assert {name for name in PUBLIC_FIELDS if of_job[name] is None} == {"eventType", "runId"}
        lacking = {name for name in PUBLIC_FIELDS if of_dataset[name] is None}
        assert lacking == {"eventType", "runId", "jobNamespace", "jobName"}

    def test_the_same_event_twice_is_one_unchanged_record(self, api, namespace):
        event = run_event(namespace=namespace, outputs=["orders"])
        first = record_of(api, event)
        ingest(api, event, json.dumps(event, indent=2, sort_keys=True).encode())
        assert ids(api.get("events", jobNamespace=namespace)) == [first["id"]]
        assert api.get(f"events/{first['id']}") == first
        assert api.request("GET", f"events/{first['id']}/raw").content == encode(event)

    def test_arrival_order_changes_nothing(self, api, deployment, namespace):
        events = [
            run_event(
                f"job{n % 3}", namespace=namespace, time=at(n // 4), inputs=[f"t{n % 5}"], outputs=["t0"]
            )
            for n in range(12)
        ]
        deployment.start()
        listings = []
        for target, ordered in ((api, events), (deployment, events[::-1])):
            ingest(target, *ordered[:6])
            ingest(target, *ordered[6:])
            records = target.all("events", jobNamespace=namespace)
            listings.append([(r["id"], r["assetsCreated"], r["relationsCreated"]) for r in records])
        assert len(listings[0]) == 12
        assert listings[0] == listings[1]

    def test_every_id_in_an_event_resolves(self, api, namespace):
        report = dataset(
            "report",
            columnLineage=column_lineage_facet(total=[("orders", "amount")]),
            symlinks=symlinks_facet("shop.report"),
        )
        before = {"job": {"namespace": namespace, "name": "extract"}}
        facets = {
            "parent": parent_facet("nightly", namespace=namespace),
            "jobDependencies": facet("JobDependenciesRun", upstream=[before]),
        }
        event = run_event(
            "build", namespace=namespace, inputs=["orders"] * 2, outputs=[report], run_facets=facets
        )
        record = record_of(api, event)
        for listed in (record["assetsCreated"], record["relationsCreated"]):
            assert listed == sorted(set(listed))
        names = {each: api.get(f"assets/{each}")["name"] for each in record["assetsCreated"]}
        relations = [api.get(f"relations/{each}") for each in record["relationsCreated"]]
        assert sorted((r["type"], names[r["from"]], names[r["to"]]) for r in relations) == [
            ("alias", "report", "shop.report"),
            ("feeds", "orders", "report"),
            ("parent", "nightly", "build"),
            ("precedes", "extract", "build"),
            ("reads", "orders", "build"),
            ("writes", "build", "report"),
        ]
        [feeds] = [relation for relation in relations if relation["type"] == "feeds"]
        assert [(column["from"], column["to"]) for column in feeds["columns"]] == [("amount", "total")]

    def test_a_harmless_deviation_is_a_warning(self, api):
        record = record_of(api, run_event(run_id="not-a-uuid"))
        assert (record["status"], record["runId"]) == ("processed", "not-a-uuid")
        assert [warning["path"] for warning in record["warnings"]] == ["/run/runId"]

    def test_an_invalid_event_shows_every_fault_and_what_can_be_read(self, api, namespace):
        event = run_event(namespace=namespace, run_id="", inputs=["a", "b", dataset(7)])
        record = record_of(api, event)
        assert (record["status"], record["error"]["code"]) == ("failed", "INVALID_EVENT")
        assert {fault["path"] for fault in record["error"]["validationErrors"]} == {
            "/run/runId",
            "/inputs/2/name",
        }
        assert (record["jobNamespace"], record["eventTime"], record["payload"]) == (namespace, at(), event)
        assert record["assetsCreated"] == record["relationsCreated"] == []
        assert "warnings" not in record
        assert api.get("assets", namespace=namespace)["total"] == 0

    def test_a_message_that_is_not_json_is_kept_as_failed(self, api):
        message = b"\xff\x00 not json"
        record = record_of(api, message)
        assert (record["status"], record["error"]["code"]) == ("failed", "NOT_JSON")
        assert record["error"].keys() == {"code", "message", "validationErrors"}
        assert {record[name] for name in (*READ_FROM_THE_EVENT, "payload")} == {None}
        assert record["assetsCreated"] == record["relationsCreated"] == []
        assert UTC_TIME.fullmatch(record["processedAt"])
        raw = api.request("GET", f"events/{record['id']}/raw")
        assert (raw.headers["Content-Type"], raw.content) == ("application/octet-stream", message)

    def test_a_record_without_a_time_sorts_and_filters_by_its_creation(self, api):
        record = record_of(api, b"no time in here")
        created = datetime.fromisoformat(record["createdAt"])
        earlier, later = ((created + timedelta(milliseconds=step)).isoformat() for step in (-1, 1))
        before, after = ingest(api, run_event(time=earlier), run_event(time=later))
        listed = [event["id"] for event in api.all("events", **{"from": earlier})]
        assert listed.index(after) < listed.index(record["id"]) < listed.index(before)
        assert record["id"] in ids(api.get("events", **{"from": record["createdAt"]}))
        assert record["id"] not in ids(api.get("events", **{"from": earlier, "to": record["createdAt"]}))

    def test_the_payload_is_the_event_as_sent_and_only_on_the_get_route(self, api, namespace):
        unknown = {"null": None, "a.b": [1.5, 2**70], "$set": "\u0000", "half": "\ud800", "": "注文"}
        event = run_event(
            namespace=namespace, time="2025-03-02T10:00:00+02:00", unknown=unknown, nothing=None
        )
        record = record_of(api, event)
        assert record.pop("payload") == event
        assert api.get("events", jobNamespace=namespace)["events"] == [record]

    def test_a_byte_order_mark_stays_out_of_the_payload(self, api):
        event = run_event()
        assert record_of(api, b"\xef\xbb\xbf" + encode(event))["payload"] == event

    def test_numbers_that_json_lacks_are_served_as_strings(self, api):
        record = record_of(api, run_event(odd=[float("nan"), float("inf"), float("-inf")]))
        assert record["payload"]["odd"] == ["NaN", "Infinity", "-Infinity"]
        assert record["warnings"]

    def test_an_event_nested_too_deeply_has_bytes_but_no_payload(self, api):
        message = encode(run_event(deep="HERE")).replace(b'"HERE"', b"[" * 5000 + b"]" * 5000)
        record = record_of(api, message)
        assert (record["error"]["code"], record["payload"]) == ("TOO_DEEP", None)
        assert api.request("GET", f"events/{record['id']}/raw").content == message


class TestFilters:
    @pytest.mark.parametrize(
        ("query", "jobs"),
        [
            ("", "eve midnight eight micro nano nine"),
            ("from=2025-03-02T08:00:00Z&to=2025-03-02T09:00:00Z", "eight micro nano"),
            ("from=2025-03-02T08:00:00.000001Z", "micro nano nine"),
            ("to=2025-03-02T08:00:00.000001Z", "eve midnight eight"),
            ("from=2025-03-02T08:00:00.000002700Z", "nano nine"),
            ("to=2025-03-02T08:00:00.000002700Z", "eve midnight eight micro"),
            ("from=2025-03-02T10:00:00%2B02:00", "eight micro nano nine"),
            ("from=2025-03-02T10:00:00+02:00", "eight micro nano nine"),
            ("to=2025-03-02T03:00:00-05:00", "eve midnight"),
            ("from=2025-03-02T09:00:00", "nine"),
            ("from=2025-03-02", "midnight eight micro nano nine"),
            ("to=2025-03-02", "eve"),
            ("from=2025-03-02T08:00:00Z&to=2025-03-02T08:00:00Z", ""),
        ],
    )
    def test_from_is_inclusive_and_to_is_exclusive(self, api, timeline, query, jobs):
        page = api.request("GET", f"events?jobNamespace=timeline&order=asc&{query}").json()
        assert [event["jobName"] for event in page["events"]] == jobs.split()
        assert page["total"] == len(jobs.split())

    @pytest.mark.parametrize(
        ("params", "names"),
        [
            ({"eventType": "complete"}, "complete loose"),
            ({"eventType": "Start"}, "start invalid"),
            ({"eventType": "DONE"}, ""),
            ({"runId": RUN_ID.upper()}, "start complete"),
            ({"runId": UPPER_CASE_RUN_ID.lower()}, "upper"),
            ({"runId": UPPER_CASE_RUN_ID}, "upper"),
            ({"runId": "Nightly-7"}, "loose"),
            ({"runId": "nightly-7"}, ""),
            ({"jobName": "load"}, "start complete"),
            ({"jobName": "loa"}, ""),
            ({"jobName": "load\x00"}, ""),
            ({"jobNamespace": "Assorted"}, ""),
            ({"status": "processed"}, "start complete upper loose static"),
            ({"status": "failed"}, "invalid"),
            ({"status": "pending"}, ""),
            ({"errorCode": "INVALID_EVENT"}, "invalid"),
            ({"errorCode": "NOT_JSON"}, ""),
            ({"errorCode": "NO_SUCH_CODE"}, ""),
            ({"producer": "https://other.example"}, "static"),
            ({"asset": "no-such-asset"}, ""),
            ({"jobName": "load", "eventType": "START", "status": "processed"}, "start"),
            (
                {"jobName": "", "status": "", "limit": "", "colour": ["red", "blue"], "eventType": "FAIL"},
                "upper",
            ),
        ],
        ids=str,
    )
    def test_a_filter_narrows_both_events_and_total(self, api, assorted, params, names):
        page = api.get("events", **{"jobNamespace": "assorted"} | params)
        assert set(ids(page)) == {assorted[name] for name in names.split()}
        assert page["total"] == len(names.split())

    def test_the_asset_filter_finds_the_events_that_name_it(self, api, assorted):
        [table] = api.all("assets", type="dataset", name="assorted.raw")
        [job] = api.all("assets", type="job", namespace="assorted", name="load")
        assert ids(api.get("events", asset=table["id"])) == [assorted["start"]]
        page = api.get("events", asset=job["id"])
        assert (set(ids(page)), page["total"]) == ({assorted["start"], assorted["complete"]}, 2)

    @pytest.mark.parametrize(
        ("query", "blamed"),
        [
            ("limit=0", "limit"),
            ("limit=1001", "limit"),
            ("limit=x", "limit"),
            ("limit=1.5", "limit"),
            ("offset=-1", "offset"),
            ("status=done", "status"),
            ("order=up", "order"),
            ("count=perhaps", "count"),
            ("from=yesterday", "from"),
            ("to=2025-02-30", "to"),
            ("cursor=nonsense", "cursor"),
            ("cursor=%F0%9F%9A%9A", "cursor"),
            ("jobName=a&jobName=b", "jobName"),
            ("limit=0&offset=-1&status=done", "limit offset status"),
        ],
    )
    def test_a_bad_parameter_is_a_400_that_names_it(self, api, query, blamed):
        assert_error(api.request("GET", f"events?{query}"), 400, blamed.split())

    def test_from_later_than_to_is_a_400(self, api):
        assert_error(api.request("GET", "events?from=2025-03-03&to=2025-03-02"), 400)


class TestPaging:
    def test_the_default_page_is_the_first_fifty(self, api, crowd):
        page = api.get("events", jobNamespace="crowd")
        assert page.keys() == {"total", "offset", "limit", "events", "nextCursor"}
        assert (page["total"], page["offset"], page["limit"], ids(page)) == (60, 0, 50, crowd[:50])

    def test_a_page_may_hold_a_thousand(self, api, namespace):
        ingest(api, *(run_event(namespace=namespace) for _ in range(1001)))
        page = api.get("events", jobNamespace=namespace, limit=1000)
        assert (page["total"], page["limit"], len(page["events"])) == (1001, 1000, 1000)

    def test_ascending_order_is_the_exact_reverse(self, api, crowd, timeline):
        params = {"limit": 1000, "to": datetime.now(UTC).isoformat(), "status": "processed"}
        newest_first, oldest_first = (
            [each for page in cursor_pages(api, order=order, **params) for each in ids(page)]
            for order in ("desc", "asc")
        )
        assert set(crowd) < set(newest_first)
        assert oldest_first == newest_first[::-1]

    def test_an_offset_walk_returns_each_event_once(self, api, crowd):
        pages = [api.get("events", jobNamespace="crowd", limit=7, offset=n) for n in range(0, 60, 7)]
        assert [each for page in pages for each in ids(page)] == crowd
        assert [(page["offset"], page["total"]) for page in pages] == [(n, 60) for n in range(0, 60, 7)]

    @pytest.mark.parametrize("offset", [60, 10**30])
    def test_an_offset_past_the_end_gives_an_empty_page(self, api, crowd, offset):
        page = api.get("events", jobNamespace="crowd", offset=offset)
        assert (page["events"], page["total"], page["offset"], page["nextCursor"]) == ([], 60, offset, None)

    @pytest.mark.parametrize(("order", "step"), [("desc", 1), ("asc", -1)])
    def test_a_cursor_walk_returns_each_event_once_and_ends_on_the_last(self, api, crowd, order, step):
        pages = list(cursor_pages(api, jobNamespace="crowd", limit=20, order=order))
        assert [each for page in pages for each in ids(page)] == crowd[::step]
        assert [page["total"] for page in pages] == [60, 60, 60]
        assert quote(pages[0]["nextCursor"], safe="") == pages[0]["nextCursor"]

    def test_arrivals_during_a_cursor_walk_cause_no_repeat_or_skip(self, api, namespace):
        existing = ingest(api, *(run_event(namespace=namespace) for _ in range(20)))
        seen = []
        for page in cursor_pages(api, jobNamespace=namespace, limit=8):
            seen += ids(page)
            ingest(api, *(run_event(namespace=namespace, time=at(seconds)) for seconds in (-1, 0, 1)))
        assert len(seen) == len(set(seen))
        assert set(existing) <= set(seen)

    def test_the_limit_and_the_counting_may_change_during_a_walk(self, api, crowd):
        cursor = api.get("events", jobNamespace="crowd", limit=5)["nextCursor"]
        page = api.get("events", jobNamespace="crowd", limit=9, offset=0, count="false", cursor=cursor)
        assert (ids(page), page["total"]) == (crowd[5:14], None)

    @pytest.mark.parametrize(
        "change",
        [
            {"jobNamespace": "other"},
            {"jobNamespace": ""},
            {"from": "2020-01-01"},
            {"order": "asc"},
            {"offset": 1},
        ],
        ids=str,
    )
    def test_a_cursor_is_bound_to_its_filters_and_order(self, api, crowd, change):
        params = {"jobNamespace": "crowd", "cursor": api.get("events", jobNamespace="crowd")["nextCursor"]}
        assert_error(api.request("GET", "events", params=params | change), 400)


class TestErrors:
    @pytest.mark.parametrize(
        "path",
        [
            "events",
            "events?limit=0",
            "events/x",
            "events/x/raw",
            "assets",
            "assets/x",
            "relations/x",
            "nowhere",
        ],
    )
    def test_the_token_is_checked_first(self, api, path):
        response = api.request("GET", path, token=None)
        assert_error(response, 401)
        assert response.headers["WWW-Authenticate"].startswith("Bearer")

    def test_an_expired_or_altered_token_is_a_401(self, api):
        for token in (issue_token(api.settings, ["read"], -5, "ada"), api.token[:-8] + "A" * 8, "nonsense"):
            assert_error(api.request("GET", "events", token=token), 401)

    @pytest.mark.parametrize("scopes", [["write"], []], ids=str)
    def test_a_token_that_may_not_read_is_a_403(self, api, scopes):
        assert_error(api.request("GET", "events", token=issue_token(api.settings, scopes, 600, "ada")), 403)

    @pytest.mark.parametrize("scope", ["read", "admin"])
    def test_read_and_admin_may_read(self, api, scope):
        response = api.request("GET", "events", token=issue_token(api.settings, [scope], 600, "ada"))
        assert (response.status_code, response.headers["Content-Type"].split(";")[0]) == (
            200,
            "application/json",
        )

    @pytest.mark.parametrize(
        "path",
        [
            f"events/{UNKNOWN_EVENT}",
            f"events/{UNKNOWN_EVENT}/raw",
            "events/malformed",
            "events/evt-%00",
            "assets/unknown",
            "relations/unknown",
            "nowhere",
            "/nowhere",
        ],
    )
    def test_an_unknown_id_or_route_is_a_404(self, api, path):
        assert_error(api.request("GET", path), 404)

    @pytest.mark.parametrize(("method", "path"), [("PUT", "events"), ("PATCH", f"events/{UNKNOWN_EVENT}")])
    def test_a_wrong_method_is_a_405(self, api, method, path):
        response = api.request(method, path)
        assert_error(response, 405)
        assert "GET" in response.headers["Allow"]
