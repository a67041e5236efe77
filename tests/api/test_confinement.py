"""Tokens, DataZone keys and Kafka topics that are confined to some namespaces."""

import re
import secrets

import boto3
import pytest
from botocore.config import Config
from botocore.exceptions import ClientError

from tests.support.deployment import Deployment
from tests.support.events import dataset, dataset_event, encode, facet, job_event, run_event
from tests.support.replaying import ADD_NAMESPACE, broken, counts, id_of, replay, store
from tests.support.waiting import eventually
from wakeline_api.service import DIALECTS, Service
from wakeline_api.tokens import issue_token
from wakeline_schemas.errors import WakelineError
from wakeline_service.backend import Backend
from wakeline_service.ingest.ingestor import Message
from wakeline_worker.process import Worker

DOMAIN = "dzd_wakeline"
OPEN, CONFINED = (f"test-{kind}-{secrets.token_hex(6)}" for kind in ("open", "confined"))
REFUSED = "FORBIDDEN_NAMESPACE"


def routes_for(scope):
    routes = [route for dialect in DIALECTS for route in dialect.routes if route.scope == scope]
    return [
        (route.method, re.sub(r"\{.*?\}", "x", path.replace("{domainIdentifier}", DOMAIN)))
        for route in routes
        for path in route.paths
    ]


@pytest.fixture(scope="module")
def stack(services, tmp_path_factory):
    settings = {
        "kafka_topics": [OPEN, CONFINED],
        "kafka_topic_namespaces": {CONFINED: "team-a*"},
        "aws_keys": "both:secret",
        "aws_write_keys": "writer:secret,team:secret",
        "aws_key_namespaces": {"team": ["team-a*"]},
    }
    with Deployment(services, tmp_path_factory.mktemp("confinement"), **settings) as deployment:
        yield deployment.start()


@pytest.fixture(scope="module")
def token(stack):
    return stack.cli("token", "--scope", "admin", "--namespaces", "team-a*, shared").stdout.strip()


def events_in(namespace):
    name, retired = secrets.token_hex(4), {"wakeline_retired": facet()}
    return [
        run_event(name, namespace=namespace, outputs=[dataset(name, "team-a")]),
        job_event(name, namespace=namespace, dataset=dataset(name, "team-a")),
        job_event(f"{name}-old", namespace=namespace, job_facets=retired),
        dataset_event(dataset(name, namespace)),
    ]


def statuses(stack, *events):
    known = stack.request("POST", "events/statuses", json={"ids": list(map(id_of, events))}).json()[
        "statuses"
    ]
    return [known.get(id_of(event)) for event in events]


def refused_by_topic(stack, event):
    stack.produce([event], CONFINED)
    stack.drain()
    assert statuses(stack, event) == ["failed"]
    return id_of(event)


def test_every_way_in_takes_events_of_the_tokens_namespaces_and_no_others(stack, token):
    ways = [path for method, path in routes_for("write") if method == "POST"]
    assert len(ways) >= 3
    for path in ways:
        outside = [*events_in("team-b"), *events_in("db://team-a:x@team-b"), *events_in("")]
        outside.append(run_event(namespace="team-b", time="not a time"))
        inside = [*events_in("team-a.prod"), *events_in("shared")]
        for events, status in ((outside, 403), (inside, 200)):
            replies = [stack.request("POST", path, token, json=event) for event in events]
            assert {reply.status_code for reply in replies} == {status}, path
        stack.drain()
        assert set(statuses(stack, *outside)) == {None}
        assert set(statuses(stack, *inside)) == {"processed"}
    assert stack.request("GET", "me", token).json()["namespaces"] == ["team-a*", "shared"]


@pytest.mark.parametrize("path", ["/api/v1/lineage", "/api/v1/lineage/batch"])
def test_one_event_from_elsewhere_refuses_its_batch_and_is_named(stack, token, path):
    batch = [run_event(namespace="team-a"), run_event(namespace="team-b"), dataset_event()]
    reply = stack.request("POST", path, token, json=batch)
    assert reply.status_code == 403
    assert "team-a*, shared" in reply.json()["message"]
    paths = [each["path"] for each in reply.json()["validationErrors"]]
    assert paths == ["/1/job/namespace", "/2/dataset/namespace"]
    assert statuses(stack, *batch) == [None] * 3


def test_send_says_why_it_was_refused(stack, token):
    lines = encode(run_event(namespace="team-b")).decode()
    result = stack.cli("send", "--http", "-", input=lines, env={"WAKELINE_TOKEN": token})
    assert result.returncode == 1
    assert "confined to (team-a*, shared)" in result.stderr
    assert "--scope" not in result.stderr


def test_a_confined_admin_retires_only_its_own_assets(stack, token):
    store(stack, run_event("old", namespace="team-a"), run_event("old", namespace="team-b"))
    for namespace, status in (("team-a", 202), ("team-b", 403)):
        [job] = stack.get("assets", namespace=namespace, name="old")["assets"]
        assert stack.request("POST", f"assets/{job['id']}/retire", token).status_code == status
        stack.drain()
        assert stack.get(f"assets/{job['id']}")["retired"] is (status == 202)


def test_a_confined_admin_gets_no_other_admin_route(stack, token):
    others = [(method, path) for method, path in routes_for("admin") if not path.endswith("/retire")]
    assert len(others) > 15
    assert {stack.request(method, path, token).status_code for method, path in others} == {403}


def test_no_patch_moves_a_confined_tokens_failure_elsewhere(stack, token):
    event = broken("nameless")
    assert stack.request("POST", "/api/v1/lineage", token, json=event).json()["errorCode"] == "INVALID_EVENT"
    stack.drain()
    assert replay(stack, id_of(event), patch=ADD_NAMESPACE)["failedByCode"] == {REFUSED: 1}
    assert counts(replay(stack, id_of(event), patch=[ADD_NAMESPACE[0] | {"value": "team-a"}])) == (1, 1, 0)


@pytest.mark.parametrize(
    ("options", "cause"),
    [(["--namespaces", "team-a"], "--scope write"), (["--scope", "write", "--namespaces", ""], "is empty")],
)
def test_no_token_is_printed_that_would_not_be_confined_as_asked(stack, options, cause):
    result = stack.cli("token", *options)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr


def test_a_token_confined_to_nothing_writes_nowhere(stack):
    token = issue_token(stack.settings, ["write"], 600, "tests", [])
    assert stack.request("POST", "/api/v1/lineage", token, json=run_event()).status_code == 403


def test_datazone_keys_can_be_write_only_and_confined(stack, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    session, config = boto3.Session(region_name="eu-west-1"), Config(retries={"total_max_attempts": 1})

    def outcomes(key):
        credentials = {"aws_access_key_id": key, "aws_secret_access_key": "secret"}
        client = session.client("datazone", endpoint_url=stack.url, config=config, **credentials)

        def call(method, **arguments):
            try:
                return method(domainIdentifier=DOMAIN, **arguments).get("id", "listed")
            except ClientError as error:
                assert error.response["Error"]["Code"] == "AccessDeniedException"
                assert ("confined" if "event" in arguments else "may only post") in str(error)
                return None

        own, other = (
            call(client.post_lineage_event, event=encode(run_event(namespace=namespace)))
            for namespace in ("team-a", "team-b")
        )
        reads = call(client.list_lineage_events), call(client.get_lineage_event, identifier=own)
        return [each is not None for each in (own, other, *reads)]

    assert outcomes("both") == [True, True, True, True]
    assert outcomes("writer") == [True, True, False, False]
    assert outcomes("team") == [True, False, False, False]


def test_a_confined_topic_keeps_events_from_elsewhere_as_failed(stack):
    inside, outside = events_in("team-a"), events_in("topic-outsider")
    stack.produce([*inside, encode(outside[:2]), *outside[2:]], CONFINED)
    stack.drain()
    assert statuses(stack, *inside, *outside) == ["processed"] * 4 + ["failed"] * 4
    record = stack.get(f"events/{id_of(outside[0])}")
    assert (record["error"]["code"], record["payload"]) == (REFUSED, outside[0])

    remove = [{"op": "remove", "path": "/schemaURL"}]
    for options in ({}, {"dryRun": True}, {"patch": remove}):
        job = replay(stack, filter={"errorCode": REFUSED, "jobNamespace": "topic-outsider"}, **options)
        assert job["failedByCode"] == {REFUSED: 3}
    assert counts(replay(stack, id_of(outside[3]))) == (1, 0, 1)
    assert stack.cli("rebuild").returncode == 0
    assert statuses(stack, *outside) == ["failed"] * 4
    assert stack.get("assets", namespace="topic-outsider")["total"] == 0


def test_a_correction_that_still_fails_is_confined_like_its_original(stack):
    wrapped = refused_by_topic(stack, {"payload": broken("wrapped")})
    unwrapped = replay(stack, wrapped, patch=[{"op": "move", "from": "/payload", "path": ""}])["correctedId"]
    assert replay(stack, unwrapped, patch=ADD_NAMESPACE)["failedByCode"] == {REFUSED: 1}


def test_a_refused_copy_does_not_keep_out_the_rightful_one(stack):
    by_http, by_kafka, earlier = (run_event(namespace="team-b") for _ in range(3))
    store(stack, earlier)
    for event in (by_http, by_kafka):
        refused_by_topic(stack, event)
    stack.produce([earlier], CONFINED)
    stack.produce([by_kafka], OPEN)
    store(stack, by_http)
    assert counts(replay(stack, id_of(by_kafka))) == (1, 1, 0)
    wait_until_processed(stack, by_http, by_kafka, earlier)


async def test_of_two_copies_in_one_batch_the_rightful_one_counts(stack):
    event, backend = run_event(namespace="team-b"), Backend(stack.settings)
    await backend.open()
    origins = [{"topic": topic, "partition": 0, "offset": 0} for topic in (CONFINED, OPEN)]
    await backend.ingestor.process([Message(encode(event), origin) for origin in origins])
    backend.store.close()
    assert statuses(stack, event) == ["processed"]


def wait_until_processed(stack, *events):
    eventually(lambda: set(statuses(stack, *events)) == {"processed"})


def test_only_a_wider_setting_for_its_topic_lets_a_replay_pass(stack):
    event = refused_by_topic(stack, run_event(namespace="team-c"))
    for setting, passed in (({}, 0), ({CONFINED: ["team-a*", "team-c"]}, 1)):
        stack.worker.stop()
        stack.start_worker(kafka_bootstrap=None, kafka_topic_namespaces=setting)
        assert replay(stack, event)["processed"] == passed
    stack.worker.stop()
    stack.start_worker()


@pytest.mark.parametrize(
    ("process", "setting"), [(Worker, "kafka_topic_namespaces"), (Service, "aws_key_namespaces")]
)
async def test_a_mistyped_topic_or_key_stops_the_start(stack, process, setting):
    with pytest.raises(WakelineError, match=setting.upper()):
        process(stack.settings.model_copy(update={setting: {"mistyped": ("team-a",)}}))
