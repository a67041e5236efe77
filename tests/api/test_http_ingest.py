import gzip
import json
from datetime import UTC, datetime

import pytest
from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import InputDataset, Job, OutputDataset, Run, RunEvent, RunState

from tests.support.catalog import BATCH, SINGLE, Catalog
from tests.support.deployment import Deployment
from tests.support.events import PRODUCER, encode, new_run_id, run_event
from tests.support.replies import assert_error
from tests.support.waiting import eventually
from wakeline_api.tokens import issue_token
from wakeline_lineage.parse.parser import EventParser
from wakeline_schemas.limits import MAX_BATCH_EVENTS, MAX_RECORD_BYTES
from wakeline_store.clock import now

GZIP = {"Content-Encoding": "gzip"}


def token_for(catalog, scope):
    return issue_token(catalog.deployment.settings, [scope], 3600, "scheduler")


def stored(catalog):
    return catalog.get("events")["total"]


def test_one_event_is_answered_with_its_id_and_a_duplicate_with_the_same(catalog):
    body = b" " + encode(run_event("single")) + b"\n"
    reply = catalog.request("POST", SINGLE, data=body, token=token_for(catalog, "write")).json()
    assert reply == {"id": reply["id"], "status": "pending"}
    catalog.deployment.drain()
    assert catalog.request("POST", SINGLE, data=body).json() == reply | {"status": "processed"}
    [record] = catalog.all("events", jobName="single")
    assert (record["id"], record["createdBy"]) == (reply["id"], "scheduler")
    assert catalog.request("GET", f"events/{reply['id']}/raw").content == body


@pytest.mark.parametrize(
    ("body", "code", "paths"),
    [
        (encode(run_event(time="soon")), "INVALID_EVENT", ["/eventTime"]),
        (b'{"job": ', "NOT_JSON", []),
        (b"", "NOT_JSON", []),
        (b"[]", "NOT_AN_EVENT", []),
    ],
    ids=["invalid", "cut short", "empty", "empty array"],
)
def test_a_bad_event_is_refused_with_its_cause_and_kept(catalog, body, code, paths):
    response = catalog.request("POST", SINGLE, data=body)
    reply = response.json()
    assert (response.status_code, reply["status"], reply["errorCode"]) == (400, "failed", code)
    assert [fault["path"] for fault in reply.get("validationErrors", [])] == paths
    assert catalog.get(f"events/{reply['id']}")["error"]["code"] == code
    assert catalog.request("GET", f"events/{reply['id']}/raw").content == body


@pytest.mark.parametrize("path", [SINGLE, BATCH])
def test_a_bad_event_in_a_batch_costs_only_itself(catalog, path):
    good = run_event(path)
    response = catalog.request("POST", path, json=[good, run_event(run_id=""), good, run_event(path)])
    reply = response.json()
    assert (response.status_code, reply["status"]) == (200, "partial_success")
    assert reply["summary"] == {
        "received": 4,
        "successful": 3,
        "failed": 1,
        "retriable": 0,
        "non_retriable": 1,
    }
    [failure] = reply["failed_events"]
    assert (failure["index"], failure["retriable"]) == (1, False)
    assert "INVALID_EVENT" in failure["reason"]
    assert catalog.get(f"events/{failure['id']}")["status"] == "failed"
    catalog.deployment.drain()
    assert catalog.get("events", jobName=path, status="processed")["total"] == 2


def test_a_batch_may_be_gzip_in_several_members(catalog):
    body = json.dumps([run_event("packed"), run_event("packed")]).encode()
    packed = gzip.compress(body[:99]) + gzip.compress(body[99:])
    reply = catalog.request("POST", BATCH, data=packed, headers=GZIP).json()
    assert (reply["status"], reply["summary"]["successful"], reply["failed_events"]) == ("success", 2, [])
    assert catalog.get("events", jobName="packed")["total"] == 2


@pytest.mark.parametrize(("excess", "status"), [(0, 200), (1, 413)])
def test_the_size_limit_applies_after_inflating(catalog, excess, status):
    job = f"padded by {excess}"
    packed = gzip.compress(json.dumps([run_event(job)]).encode().ljust(MAX_RECORD_BYTES + excess), 1)
    assert len(packed) < MAX_RECORD_BYTES / 100
    assert catalog.request("POST", BATCH, data=packed, headers=GZIP).status_code == status
    assert catalog.get("events", jobName=job)["total"] == 1 - excess


@pytest.mark.parametrize(
    ("body", "headers", "status", "cause"),
    [
        (encode(run_event()), GZIP, 400, "not valid gzip"),
        (gzip.compress(encode(run_event()))[:-9], GZIP, 400, "cut short"),
        (encode(run_event()), {"Content-Encoding": "br"}, 415, "gzip"),
        (encode([{}] * (MAX_BATCH_EVENTS + 1)), {}, 413, "Split it"),
    ],
    ids=["not gzip", "cut short", "brotli", "too many"],
)
def test_a_body_that_cannot_be_taken_names_the_cause_and_stores_nothing(
    catalog, body, headers, status, cause
):
    before = stored(catalog)
    response = catalog.request("POST", BATCH, data=body, headers=headers)
    assert response.status_code == status
    assert cause in response.json()["message"]
    assert stored(catalog) == before


@pytest.mark.parametrize("path", [SINGLE, BATCH])
def test_posting_needs_the_write_scope_which_reads_nothing(catalog, path):
    before = stored(catalog)
    assert_error(catalog.request("POST", path, json=[run_event()], token=None), 401)
    assert_error(catalog.request("POST", path, json=[run_event()], token=token_for(catalog, "read")), 403)
    assert_error(catalog.request("GET", "assets", token=token_for(catalog, "write")), 403)
    assert stored(catalog) == before


@pytest.mark.parametrize("options", [{}, {"compression": "gzip"}], ids=["plain", "gzip"])
def test_the_openlineage_client_delivers_through_its_http_transport(catalog, options):
    auth = {"type": "api_key", "apiKey": token_for(catalog, "write")}
    transport = {"type": "http", "url": catalog.deployment.url, "auth": auth, **options}
    client = OpenLineageClient(config={"transport": transport})
    run, job = Run(new_run_id()), Job("python", "client")
    for state, datasets in (
        (RunState.START, {"inputs": [InputDataset("file", "/in")]}),
        (RunState.COMPLETE, {"outputs": [OutputDataset("file", "/out")]}),
    ):
        time = datetime.now(UTC).isoformat()
        client.emit(
            RunEvent(eventType=state, eventTime=time, run=run, job=job, producer=PRODUCER, **datasets)
        )
    catalog.deployment.drain()
    assert catalog.get(f"runs/{run.runId}")["state"] == "COMPLETE"
    assert catalog.graph(run=run.runId).edges.keys() == {"/in -reads-> client", "client -writes-> /out"}


def test_an_acknowledged_event_outlives_the_api_and_the_worker_that_claimed_it(services, tmp_path):
    with Deployment(services, tmp_path, create_topic=False, kafka_bootstrap=None) as deployment:
        deployment.start_api()
        event = run_event("survivor", inputs=["in"], outputs=["out"])
        path = f"events/{deployment.request('POST', SINGLE, json=event).json()['id']}"
        deployment.api.kill()
        deployment.start_api()
        pending = deployment.get(path)
        assert (pending["status"], pending["processedAt"], pending["assetsCreated"]) == ("pending", None, [])
        assert (pending["jobName"], pending["payload"]) == ("survivor", event)

        # An uncommitted insert of the same structure holds the worker between its claim and its writes.
        database = deployment.database
        with database.client.start_session() as session, session.start_transaction():
            database["shapes1"].insert_one({"_id": structure_key_of(event)}, session=session)
            deployment.start_worker(wait=False)
            eventually(lambda: database["events"].find_one({"claim": {"$exists": True}}))
            deployment.worker.kill()
            session.abort_transaction()
        assert deployment.get(path)["status"] == "pending"

        deployment.start_worker()
        deployment.drain()
        processed = deployment.get(path)
        assert (processed["status"], processed["createdAt"]) == ("processed", pending["createdAt"])
        assert datetime.fromisoformat(processed["processedAt"]) > datetime.fromisoformat(pending["createdAt"])
        assert Catalog(deployment).graph("out").nodes.keys() == {"in", "survivor", "out"}


def structure_key_of(event):
    return EventParser(strict=False).parse(encode(event), now()).derived.structure.key
