"""The topic of change events, and the Faust example that reads it."""

import json
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import requests

from tests.support.changes import hours_ago, logged, published
from tests.support.deployment import PARTITIONS, SHORT_SESSION_SECONDS, Deployment
from tests.support.events import dataset, facet, new_run_id, run_event
from tests.support.proxy import Proxy
from tests.support.replaying import broken, replay, store
from tests.support.waiting import eventually
from wakeline_schemas.errors import WakelineError
from wakeline_tools.environment import parse_settings
from wakeline_tools.stack.ports import LOOPBACK, free_port
from wakeline_tools.stack.variables import process_environment

ROOT = Path(__file__).resolve().parents[3]
FAUST_PYTHON = ROOT / ".venv-faust/bin/python"


def runs(job, state, count, **fields):
    return [run_event(job, state, time=hours_ago(), **fields) for _ in range(count)]


def log_of(stack):
    stack.drain()
    stack.get("assets")  # waits for the fold
    return logged(stack)


def assert_topic_mirrors_log(stack):
    log = log_of(stack)
    assert list(log) == list(range(1, len(log) + 1))
    first_copies = {}
    for offset, key, value in published(stack, len(log)):
        assert (key, value) == (json.loads(log[offset])["entityId"], log[offset])
        first_copies.setdefault(key, {}).setdefault(offset)
    assert all(list(offsets) == sorted(offsets) for offsets in first_copies.values())
    return log


@pytest.fixture(scope="module")
def stack(services, tmp_path_factory):
    settings = {"changes_topic": True, "kafka_session_seconds": SHORT_SESSION_SECONDS}
    with Deployment(services, tmp_path_factory.mktemp("topic"), **settings) as deployment:
        yield deployment.start()


def test_an_http_failure_is_announced_once_and_replays_announce_nothing(stack):
    bad, good = broken("sent by http"), run_event("replayed", time=hours_ago())
    bad_id, _ = store(stack, bad, good)
    log = log_of(stack)
    assert sum(bad_id.encode() in body for body in log.values()) == 1
    store(stack, bad, good)
    stack.produce([bad, good])
    replay(stack, bad_id)
    replay(stack, filter={"status": "failed"})
    assert log_of(stack) == log


def test_the_topic_carries_the_whole_log_in_order_although_its_publisher_is_killed(stack):
    large = dataset("large", documentation=facet(description="x" * 500_000))
    stack.produce([event for n in range(12) for event in runs(f"job {n}", "COMPLETE", 100)])
    eventually(lambda: stack.database["meta"].find_one({"_id": "topic", "offset": {"$gt": 10}}))
    stack.worker.kill()
    stack.expire_lease("topic")
    stack.start_worker()
    store(stack, *runs("job 0", "COMPLETE", 3, outputs=[large]), *runs("\ud800\0", "COMPLETE", 1))
    assert len(assert_topic_mirrors_log(stack)) > 1_200


def test_ingest_goes_on_without_a_broker_or_the_topic_and_the_topic_catches_up(services, tmp_path):
    with (
        Deployment(services, tmp_path, create_topic=False, changes_topic=True) as own,
        Proxy(services.kafka_bootstrap) as broker,
    ):
        own.create_topics(own.topic)
        worker = own.start_worker(wait=False, kafka_bootstrap=broker.address)
        own.start_api()
        store(own, *runs("while away", "FAIL", 2))
        eventually(lambda: "Sending to Kafka failed" in worker.log)
        broker.connect()
        eventually(lambda: "The topic does not exist" in worker.log, 120)
        own.produce(runs("while missing", "FAIL", 2))
        assert len(log_of(own)) == 6
        own.create_topics(own.settings.changes_topic)
        assert_topic_mirrors_log(own)
        assert worker.stop() == 0


def test_the_topic_of_changes_cannot_be_one_that_is_ingested():
    with pytest.raises(WakelineError, match=r"WAKELINE_CHANGES_TOPIC is invalid.*WAKELINE_KAFKA_TOPICS"):
        parse_settings({"WAKELINE_KAFKA_TOPICS": "a,wakeline.changes"})


@contextmanager
def faust_example(stack):
    """Yields a function that reads the app's table."""
    assert FAUST_PYTHON.exists(), "Run `make test` once: it builds .venv-faust."
    port, group, log_file = free_port(), f"{stack.topic}-faust", stack.directory / "faust.log"
    own = {"FAILED_RUNS_GROUP": group, "FAILED_RUNS_PARTITIONS": str(PARTITIONS)}
    command = [FAUST_PYTHON, ROOT / "examples/failed_runs.py", "worker", "--web-port", str(port)]
    stack.create_topics(f"{group}-failed-runs-changelog")  # so that it is deleted with the others
    with log_file.open("wb") as log, requests.Session() as http:
        http.trust_env = False
        environment = process_environment(stack.env) | own
        app = subprocess.Popen(command, cwd=stack.directory, env=environment, stdout=log, stderr=log)

        def table():
            assert app.poll() is None, "the Faust app ended"
            with suppress(requests.ConnectionError):
                return http.get(f"http://{LOOPBACK}:{port}/failed-runs", timeout=60).json()

        try:
            yield table
        finally:
            app.send_signal(signal.SIGKILL)
            app.wait()
            print(log_file.read_text(errors="replace")[-8_000:])


def test_the_faust_example_counts_each_failed_run_once_although_records_repeat(stack):
    twice = new_run_id()
    stack.produce([*runs("flaky", "FAIL", 150), *runs("flaky", "COMPLETE", 5), *runs("fine", "COMPLETE", 2)])
    stack.produce([*runs("\ud801", "FAIL", 1, run_id=twice), b"not json"])
    stack.drain()
    stack.produce(runs("\ud801", "ABORT", 1, run_id=twice))
    with faust_example(stack) as table:
        eventually(lambda: table() == {"shop.flaky": 150, "shop.\\ud801": 1}, 120)
        # As after a restore: the whole log is published again.
        assert stack.worker.stop() == 0
        stack.database["meta"].update_one({"_id": "topic"}, {"$set": {"offset": 0}})
        stack.start_worker()
        store(stack, *runs("flaky", "FAIL", 1), *runs("\ud801", "FAIL", 1), *runs("fine", "FAIL", 1))
        eventually(lambda: table() == {"shop.flaky": 151, "shop.\\ud801": 2, "shop.fine": 1}, 120)
