import os
import re
from datetime import UTC, datetime, timedelta

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import ClientError
from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import Job, Run, RunEvent, RunState

from tests.support.deployment import Deployment
from tests.support.events import (
    DATASET_NAMESPACE,
    PRODUCER,
    at,
    dataset,
    encode,
    job_event,
    new_run_id,
    run_event,
)
from tests.support.plans import assert_served_by_index
from wakeline_api.tokens import issue_token
from wakeline_schemas.ids import datazone_id, parse_event_id

DOMAIN = "dzd_tests"
EVENTS = f"/v2/domains/{DOMAIN}/lineage/events"
KEY, SECRET = "AKTESTS", "with:a/colon"


@pytest.fixture(scope="module")
def api(services, tmp_path_factory):
    settings = {"aws_keys": f"other:one, {KEY}:{SECRET}", "datazone_domain": DOMAIN}
    with Deployment(services, tmp_path_factory.mktemp("datazone"), **settings) as deployment:
        yield deployment.start()


@pytest.fixture(scope="module")
def connect(api):
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in {
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "no_proxy": "*",
        }.items():
            patch.setenv(name, value)
        session = boto3.Session(KEY, SECRET, region_name="eu-west-1")
        patch.setattr(boto3, "DEFAULT_SESSION", session)  # OpenLineage's transport uses this one
        config = Config(retries={"total_max_attempts": 1}, parameter_validation=False)
        yield lambda **options: session.client("datazone", endpoint_url=api.url, config=config, **options)


@pytest.fixture(scope="module")
def client(connect):
    return connect()


def post(client, event, **options):
    body = event if isinstance(event, bytes) else encode(event)
    return client.post_lineage_event(domainIdentifier=DOMAIN, event=body, **options)["id"]


def get(client, identifier):
    reply = client.get_lineage_event(domainIdentifier=DOMAIN, identifier=identifier)
    return reply | {"event": reply["event"].read()}


def page(client, **query):
    return client.list_lineage_events(domainIdentifier=DOMAIN, **query)


def listed(client, **query):
    pages = client.get_paginator("list_lineage_events").paginate(domainIdentifier=DOMAIN, **query)
    return {item["id"]: item for item in pages.search("items")}


def window(start, end):
    return {"timestampAfter": at(start), "timestampBefore": at(end)}


def refusal(action, *args, **options):
    with pytest.raises(ClientError) as refused:
        action(*args, **options)
    assert refused.value.response["ResponseMetadata"]["RequestId"]
    return type(refused.value).__name__


def test_a_posted_event_is_listed_at_once_and_survives_a_restart(api, client):
    api.worker.stop()
    inputs = ["z", dataset("a", "postgres://me:hunter2@db.example:5432"), "z"]
    event = run_event(time=at(0.25), inputs=inputs, run_id=new_run_id().upper())
    raw = b" " + encode(event) + b"\n"
    identifier = post(client, raw)
    api.api.kill()
    api.start_api()
    [item] = listed(client, **window(0, 1)).values()
    assert item.pop("eventSummary")["openLineageRunEventSummary"] == {
        "eventType": "COMPLETE",
        "runId": event["run"]["runId"],
        "job": event["job"],
        "inputs": [{"namespace": DATASET_NAMESPACE, "name": name} for name in "zaz"],
        "outputs": [],
    }
    created = item.pop("createdAt")
    assert item.pop("eventTime") == datetime.fromisoformat(at(0.25))
    assert item == {"id": identifier, "domainId": DOMAIN, "processingStatus": "REQUESTED", "createdBy": KEY}
    fetched = get(client, identifier)
    assert fetched.pop("ResponseMetadata")["RequestId"]
    times = {"createdAt": created.replace(microsecond=0), "eventTime": datetime.fromisoformat(at(0))}
    assert fetched == item | times | {"event": raw}
    api.start_worker()
    api.drain()
    assert get(client, identifier)["processingStatus"] == "SUCCESS"


def test_one_event_has_one_id_however_it_arrives(api, client):
    event = run_event(time=at(100))
    api.produce([event])
    api.drain()
    identifier = post(client, event)
    assert re.fullmatch(r"[a-z0-9]{14}", identifier)
    assert post(client, event) == identifier
    assert {key: item["createdBy"] for key, item in listed(client, **window(100, 101)).items()} == {
        identifier: "kafka"
    }


def test_odd_events_do_not_break_a_page(api, client):
    odd = [
        job_event(time=at(200)),
        run_event(time="0001-01-01T00:00:00Z"),
        run_event(time="9999-12-31T23:59:59Z"),
        run_event("nul\0\ud800", time=at(200), inputs=[7, {"name": 1}, "kept"]),
    ]
    bodies = [b"\xffnot json", *map(encode, odd)]
    ids = [post(client, body) for body in bodies]
    api.drain()
    garbage, job, ancient, remote, broken = map(listed(client).get, ids)
    assert garbage["processingStatus"] == broken["processingStatus"] == "FAILED"
    assert not {"eventSummary"} & {*garbage, *job}
    assert not {"eventTime"} & {*garbage, *ancient, *remote}
    assert broken["eventSummary"]["openLineageRunEventSummary"]["inputs"] == [dataset("kept")]
    assert [get(client, identifier)["event"] for identifier in ids] == bodies


@pytest.mark.parametrize(("order", "start"), [("ASCENDING", 300), ("DESCENDING", 400)])
def test_the_paginator_gives_each_event_once_while_more_arrive(api, client, order, start):
    before = [post(client, run_event(time=at(start + number // 4))) for number in range(11)]
    query = {"sortOrder": order, **window(start, start + 10)}
    paginator = client.get_paginator("list_lineage_events")
    seen = []
    for each in paginator.paginate(domainIdentifier=DOMAIN, PaginationConfig={"PageSize": 3}, **query):
        seen += [item["id"] for item in each["items"]]
        post(client, run_event(time=at(start + (0 if order == "ASCENDING" else 2))))
    assert len(seen) == len(set(seen))
    assert set(before) <= set(seen)
    native = api.all(
        "events", order=order.removesuffix("ENDING").lower(), **{"from": at(start), "to": at(start + 10)}
    )
    in_order = [datazone_id(parse_event_id(event["id"])) for event in native]
    assert seen == [identifier for identifier in in_order if identifier in seen]

    token = page(client, maxResults=1, **query)["nextToken"]
    assert page(client, maxResults=2, nextToken=token, **query)["items"][0]["id"] == in_order[1]
    opposite = "DESCENDING" if order == "ASCENDING" else "ASCENDING"
    for other in ({"processingStatus": "SUCCESS"}, {"timestampAfter": at(0)}, {"sortOrder": opposite}):
        assert refusal(page, client, nextToken=token, **query | other) == "ValidationException"


@pytest.mark.parametrize(
    "query",
    [
        *({"maxResults": number} for number in (0, 51)),
        *({name: value} for name in ("processingStatus", "sortOrder", "nextToken") for value in ("odd", "")),
        window(2, 1),
    ],
)
def test_a_bad_parameter_is_a_validation_error(client, query):
    assert refusal(page, client, **query) == "ValidationException"


def test_a_body_has_1_to_300000_bytes(client):
    body = encode(run_event(time=at(500)))
    for refused in (b"", body.ljust(300_001), body.ljust(2_000_000)):
        assert refusal(post, client, refused) == "ValidationException"
    for token in ("a b", "x" * 129):
        assert refusal(post, client, body, clientToken=token) == "ValidationException"
    assert listed(client, **window(500, 501)) == {}
    assert get(client, post(client, body.ljust(300_000)))["event"] == body.ljust(300_000)


def test_what_does_not_exist_is_not_found(client):
    for action, options in (
        (client.list_lineage_events, {"maxResults": 51}),
        (client.get_lineage_event, {"identifier": post(client, run_event(time=at(600)))}),
        (client.post_lineage_event, {"event": b"{}"}),
    ):
        for domain in ("dzd_other", "ill formed é"):
            with pytest.raises(client.exceptions.ResourceNotFoundException):
                action(domainIdentifier=domain, **options)
    assert refusal(get, client, "z" * 14) == "ResourceNotFoundException"
    assert refusal(client.get_domain, identifier=DOMAIN) == "ResourceNotFoundException"
    assert refusal(get, client, "Z" * 14) == "ValidationException"


def test_an_erased_event_is_gone_even_when_posted_again(api, client):
    event = run_event("erased", time=at(700))
    identifier = post(client, event)
    api.drain()
    [record] = api.all("events", jobName="erased")
    api.request("DELETE", f"events/{record['id']}").raise_for_status()
    assert post(client, event) == identifier
    assert refusal(get, client, identifier) == "ResourceNotFoundException"
    assert identifier not in listed(client)
    assert api.get("/v1/lineage/events", generatedFrom=at(700), generatedBefore=at(701), page=0)["total"] == 0


def test_a_signature_that_does_not_fit_is_denied(connect, monkeypatch):
    for key, secret in ((KEY, "wrong"), ("unknown", SECRET), ("unknown", "")):
        stranger = connect(aws_access_key_id=key, aws_secret_access_key=secret)
        assert refusal(page, stranger) == "AccessDeniedException"
        assert refusal(post, stranger, b" " * 300_001) == "AccessDeniedException"
    for part, change in (("body", lambda _: b"[]"), ("url", lambda url: f"{url}?a=b")):
        altered = connect()
        altered.meta.events.register(
            "before-send", lambda request, p=part, c=change, **_: setattr(request, p, c(getattr(request, p)))
        )
        assert refusal(post, altered, b"{}") == "AccessDeniedException"
    for minutes in (-16, 16):
        clock = datetime.now(UTC) + timedelta(minutes=minutes)
        monkeypatch.setattr("botocore.auth.get_current_datetime", lambda clock=clock: clock)
        assert refusal(page, connect()) == "AccessDeniedException"


@pytest.mark.parametrize("header", [None, "Basic eDp5", "Bearer x", "AWS4-HMAC-SHA256 Credential="])
def test_without_readable_credentials_the_answer_is_401(api, header):
    response = api.request("GET", "/v2/domains/other/lineage/events", None, headers={"Authorization": header})
    assert response.status_code == 401
    assert response.headers["x-amzn-ErrorType"] == response.json()["__type"] == "UnauthorizedException"


def test_a_token_any_region_and_temporary_credentials_work(api, connect):
    writer = issue_token(api.settings, ["write"], 600, "zoë\n")
    identifier = api.request("POST", EVENTS, writer, json=run_event(time=at(800))).json()["id"]
    assert api.request("GET", EVENTS, writer).json()["__type"] == "AccessDeniedException"
    temporary = {"aws_access_key_id": KEY, "aws_secret_access_key": SECRET, "aws_session_token": "a  b"}
    for options in ({"region_name": "ap-south-1"}, temporary):
        assert get(connect(**options), identifier)["createdBy"] == "zo%C3%AB%0A"


def test_openlineages_transport_delivers_a_run(api, connect):
    transport = {"type": "amazon_datazone_api", "domainId": DOMAIN, "endpointOverride": api.url}
    producer, run = OpenLineageClient(config={"transport": transport}), Run(new_run_id())
    for second, state in enumerate((RunState.START, RunState.COMPLETE), 900):
        producer.emit(
            RunEvent(
                eventType=state, eventTime=at(second), run=run, job=Job("shop", "sent"), producer=PRODUCER
            )
        )
    api.drain()
    assert [found["state"] for found in api.all("runs", runId=run.runId)] == ["COMPLETE"]


def test_each_filter_selects_its_events_by_an_index(api, client):
    filler = [run_event(time=at(second)) for second in (*range(960, 1000), *range(1010, 1050))]
    api.produce(filler)
    ids = {
        "SUCCESS": post(client, run_event(time=at(1000))),
        "FAILED": post(client, run_event(time=at(1001), run=7)),
    }
    api.drain()
    api.worker.stop()
    ids["REQUESTED"] = post(client, run_event(time=at(1002)))
    ids["PROCESSING"] = post(client, run_event("held", time=at(1003)))

    def claim_until(moment):
        api.database.events.update_one({"jobName": "held"}, {"$set": {"claim": b"c", "claimableAt": moment}})

    try:
        claim_until(2**62)
        for status, identifier in ids.items():
            found = listed(client, processingStatus=status, **window(1000, 1010))
            assert {key: item["processingStatus"] for key, item in found.items()} == {identifier: status}
        assert list(listed(client, **window(1001, 1003))) == [ids["REQUESTED"], ids["FAILED"]]

        def ask_with_every_filter():
            get(client, ids["FAILED"])
            filters = [{}, {"timestampAfter": at(1000)}, {"timestampBefore": at(1000)}, window(1000, 1010)]
            for query in [*filters, *({"processingStatus": status} for status in ids)]:
                for order in ("ASCENDING", "DESCENDING"):
                    if token := page(client, maxResults=1, sortOrder=order, **query).get("nextToken"):
                        page(client, maxResults=1, sortOrder=order, nextToken=token, **query)

        assert_served_by_index(api.database, ask_with_every_filter, most_keys=12)
        claim_until(1)
        assert listed(client, processingStatus="PROCESSING") == {}
        assert (
            listed(client, processingStatus="REQUESTED")[ids["PROCESSING"]]["processingStatus"] == "REQUESTED"
        )
    finally:
        api.start_worker(wait=False)
