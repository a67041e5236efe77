"""One wakeline is copied into another, by a pull that is killed half way."""

import json
import threading

import pytest

from tests.support.cases import lines_of
from tests.support.deployment import Deployment
from tests.support.events import at, column_lineage_facet, dataset, encode, facet, job_event, run_event
from tests.support.sources import AWS_KEY, AWS_SECRET, AWS_VARIABLES, DATAZONE_OPTIONS, pulling, serving
from tests.support.waiting import eventually
from wakeline_lineage.parse.parser import event_id_of

SERVICES = ("matillion", "datazone")


@pytest.fixture(scope="module")
def source(services, tmp_path_factory):
    keys = f"{AWS_KEY}:{AWS_SECRET}"
    with Deployment(services, tmp_path_factory.mktemp("source"), aws_keys=keys) as deployment:
        yield deployment.start()


@pytest.fixture(scope="module")
def target(services, tmp_path_factory):
    with Deployment(services, tmp_path_factory.mktemp("target")) as deployment:
        yield deployment.start()


def processed_ids(deployment):
    return {event["id"] for event in deployment.all("events", status="processed")}


def graph_of(deployment):
    assets = {asset["id"]: asset for asset in deployment.all("assets")}
    for asset in assets.values():
        if asset["name"] in SERVICES:  # named by an event dated far ahead, which counts from its receipt
            del asset["firstSeen"], asset["lastSeen"]
    relations = {relation["id"]: relation for relation in deployment.all("relations", scope="all")}
    return assets, relations


def copy_with_an_interruption(service, source, target, events):
    source.produce(events)
    source.drain()
    missing = processed_ids(source) - processed_ids(target)
    stalled, killed = threading.Event(), threading.Event()

    def has_cursor():
        files = target.directory.glob(f".wakeline/pull/{service}-*.json")
        cursors = [json.loads(file.read_text())["position"]["cursor"] for file in files]
        return any(cursor and not cursor.endswith(":0") for cursor in cursors)

    def relay(request):
        if not killed.is_set() and has_cursor():
            stalled.set()
            killed.wait(120)
        reply = source.request("GET", request.target, token=None, headers=dict(request.headers))
        return reply.status_code, {"Content-Type": reply.headers["Content-Type"]}, reply.content

    env = AWS_VARIABLES | {"MATILLION_TOKEN": source.token}
    options = (*DATAZONE_OPTIONS, "--page-size", 10) if service == "datazone" else ("--page-size", 3)
    with serving(relay) as server:
        arguments = (service, "--url", server.url, "--json", "--retries", 1, *options)
        with pulling(target, *arguments, env=env) as process:
            eventually(lambda: stalled.is_set() or process.poll() is not None)
            assert process.poll() is None
        killed.set()
        target.drain()
        assert missing - processed_ids(target)
        resumed = target.cli("pull", *arguments, env=env)
    assert resumed.returncode == 0, resumed.stderr
    assert 0 < json.loads(resumed.stdout)["sent"] < len(processed_ids(source))
    target.drain()
    assert processed_ids(target) == processed_ids(source)
    assets, relations = graph_of(source)
    assert relations
    assert graph_of(target) == (assets, relations)


@pytest.mark.parametrize("service", SERVICES)
def test_an_interrupted_pull_gives_the_same_ids_and_graph(source, target, service):
    def step(number):
        before, after = f"{service}_{number % 4}", f"{service}_{number % 4 + 1}"
        output = dataset(after, columnLineage=column_lineage_facet(total=[(before, "amount")]))
        return encode(run_event(after, time=at(number // 3), inputs=[before], outputs=[output]))

    odd = run_event(service, run_facets={"odd": facet(text="\ud800\x00é", nothing=None, numbers="N")})
    exact = encode(odd).replace(b'"N"', b"[0.10000000000000000001, 1e400, 123456789012345678901234567890]")
    events = [*map(step, range(36)), exact, encode(job_event(service, time="2999-01-01T02:00:00+02:00"))]
    copy_with_an_interruption(service, source, target, events)
    assert set(map(event_id_of, events)) <= processed_ids(target)


def test_an_interrupted_pull_of_the_corpus_gives_the_same_ids_and_graph(source, target, shared):
    events = [line for path in sorted((shared / "corpus").glob("*.jsonl")) for line in lines_of(path)]
    copy_with_an_interruption("matillion", source, target, events)
    assert len(set(map(event_id_of, events)) & processed_ids(target)) == 134
