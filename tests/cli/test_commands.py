"""The commands as a user runs them, against one deployment that the tests share."""

import base64
import gzip
import json
import signal
import subprocess
import sys
from pathlib import Path

import jwt
import pytest
import yaml
from confluent_kafka.admin import AdminClient, NewTopic
from openlineage.client import OpenLineageClient
from openlineage.client.event_v2 import Job, Run, RunEvent, RunState

from tests.support.deployment import Deployment
from tests.support.events import at, encode, new_run_id, run_event
from tests.support.launching import WAKELINE, run_in_process
from tests.support.waiting import eventually
from wakeline.sending.sample import load_sample
from wakeline_lineage.parse.parser import event_id_of
from wakeline_schemas.limits import MAX_RECORD_BYTES, MIB
from wakeline_tools.stack.ports import free_port
from wakeline_tools.stack.variables import process_environment


@pytest.fixture(scope="module")
def stack(services, tmp_path_factory):
    with Deployment(services, tmp_path_factory.mktemp("commands")) as deployment:
        yield deployment.start()


def lines_of(*events) -> str:
    return "".join(json.dumps(event) + "\n" for event in events)


def reply_of(result):
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def failure_of(result) -> str:
    assert result.returncode == 1, result.stderr
    (line,) = result.stderr.splitlines()
    return line


def start(stack, *args):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen(
        [*WAKELINE, *args], cwd=stack.directory, env=process_environment(stack.env), **pipes
    )


def test_starting_imports_no_heavy_library():
    code = (
        "import sys, wakeline.main; print(*{'aiohttp', 'aiokafka', 'pymongo', 'pydantic'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


@pytest.mark.parametrize("args", [["token", "--scope", "root"], ["token", "--ttl", "soon"], ["send"]])
def test_wrong_usage_exits_with_2(args):
    result = run_in_process(*args)
    assert (result.returncode, result.stdout) == (2, "")


def test_a_token_has_the_scopes_and_life_asked_for(stack):
    token = stack.cli("token", "--scope", "write", "--ttl", "2h", "--subject", "airflow").stdout.strip()
    claims = jwt.decode(token, stack.env["WAKELINE_JWT_SECRET"], algorithms=["HS256"])
    assert (claims["scope"], claims["sub"]) == ("write", "airflow")
    assert claims["exp"] - claims["iat"] == pytest.approx(7200, abs=1)
    assert "403" in failure_of(stack.cli("events", "list", env={"WAKELINE_TOKEN": token}))


def test_an_expected_failure_is_one_line_with_its_cause(stack):
    nowhere = f"127.0.0.1:{free_port()}"
    listing = ("events", "list")
    assert "refused" in failure_of(stack.cli(*listing, env={"WAKELINE_URL": f"http://{nowhere}"}))
    assert "Set WAKELINE_TOKEN" in failure_of(stack.cli(*listing, env={"WAKELINE_TOKEN": None}))
    assert "(from: " in failure_of(stack.cli(*listing, "--from", "yesterday"))
    assert "404" in failure_of(stack.cli("events", "get", "evt-unknown/../x"))
    assert "missing.jsonl" in failure_of(stack.cli("send", "missing.jsonl"))
    no_broker = stack.cli("send", "-", env={"WAKELINE_KAFKA_BOOTSTRAP": nowhere})
    assert "Cannot reach Kafka" in failure_of(no_broker)


@pytest.mark.parametrize("way", ["kafka", "http"])
def test_bad_lines_arrive_byte_for_byte_and_cost_only_themselves(stack, way):
    first, second = (encode(run_event(way)) for _ in range(2))
    bad = [second[:90], b"\xff not json " + way.encode(), b"two\nlines " + way.encode()]
    wrapped = b'{"wakelineRawBase64": "%b"}' % base64.b64encode(bad[2])
    path = stack.directory / "mixed.jsonl.gz"
    path.write_bytes(gzip.compress(b"\r\n".join([first, bad[0], second, bad[1], wrapped, first])))

    counts = reply_of(stack.cli("send", path, "--wait", "--json", *(["--http"] if way == "http" else [])))

    assert counts == {"sent": 6, "refused": 0, "processed": 2, "failed": 3, "erased": 0, "duplicates": 1}
    assert [stack.request("GET", f"events/{event_id_of(raw)}/raw").content for raw in bad] == bad
    with start(stack, "events", "get", event_id_of(bad[1]), "--raw") as getting:
        assert getting.communicate() == (bad[1], b"")


def test_wait_covers_more_events_than_one_request_holds(stack):
    events = [run_event("many") for _ in range(2100)]
    events.append(run_event("many", padding="x" * 3 * MIB))
    assert reply_of(stack.cli("send", "-", "--wait", "--json", input=lines_of(*events)))["processed"] == 2101
    assert stack.get("events", jobName="many", status="processed")["total"] == 2101


def test_a_message_too_large_is_named_and_the_rest_are_sent(stack, services):
    admin = AdminClient({"bootstrap.servers": services.kafka_bootstrap})
    topic = NewTopic(f"{stack.topic}-small", 1, 1, config={"max.message.bytes": str(MIB)})
    admin.create_topics([topic])[topic.topic].result()
    lines = "\n".join(["{}", "x" * 2 * MIB, "{}", "x" * (MAX_RECORD_BYTES + 1), "{}"])
    try:
        result = stack.cli("send", "-", "--json", input=lines, env={"WAKELINE_KAFKA_TOPICS": topic.topic})
    finally:
        admin.delete_topics([topic.topic])[topic.topic].result()
    assert (result.returncode, json.loads(result.stdout)) == (1, {"sent": 3, "refused": 2})
    by_broker, by_us = result.stderr.splitlines()
    assert by_broker.startswith("Message 2 ") and "max.message.bytes" in by_broker
    assert by_us.startswith("Message 4 ") and "40 MiB" in by_us


def test_wait_gives_up_when_no_worker_reads_the_topic(stack):
    unread = f"{stack.topic}-unread"
    stack.create_topics(unread)
    args = ("send", "-", "--wait", "--patience", "1")
    result = stack.cli(*args, input=lines_of(run_event()), env={"WAKELINE_KAFKA_TOPICS": unread})
    assert "`wakeline worker`" in failure_of(result)


def test_an_open_pipe_is_sent_as_it_arrives_and_ctrl_c_is_quiet(stack):
    with start(stack, "send", "-") as sending:
        sending.stdin.write(encode(run_event("piped")) + b"\n")
        sending.stdin.flush()
        eventually(lambda: stack.get("events", jobName="piped")["total"] == 1)
        sending.send_signal(signal.SIGINT)
        assert (sending.wait(30), sending.stderr.read().strip()) == (130, b"")


def test_filters_and_cursors_reach_the_api_and_names_stay_text(stack):
    name = "[red]a&b=c+d \x1b[2J"
    events = [run_event(name, time=at(second)) for second in range(4)]
    stack.produce([*events, run_event(name, "START", time=at(1))])
    stack.drain()
    ids = [event_id_of(encode(event)) for event in events]
    sample = stack.get(f"events/{ids[0]}")
    listing = [
        *("events", "list", "--job-name", name, "--job-namespace", sample["jobNamespace"]),
        *("--event-type", "complete", "--status", "processed", "--producer", sample["producer"]),
        *("--asset", sample["assetsCreated"][0], "--from", at(1), "--to", at(3), "--order", "asc"),
    ]

    table = stack.cli(*listing, "--limit", "1")
    (row,) = table.stdout.splitlines()[1:]
    assert row.startswith(ids[1]) and row.endswith(r"[red]a&b=c+d \x1b[2J")
    rest = reply_of(stack.cli(*listing, "--cursor", table.stderr.split()[-1], "--json"))
    assert [event["id"] for event in rest["events"]] == [ids[2]]
    assert reply_of(stack.cli("events", "get", ids[0], "--json"))["payload"] == events[0]


def test_a_closed_pipe_leaves_no_traceback(stack):
    with start(stack, "events", "list", "--json") as listing:
        listing.stdout.close()
        assert listing.stderr.read() == b""


def test_the_documented_python_recipe_delivers(stack):
    page = (Path(__file__).parents[2] / "docs/producers.md").read_text()
    recipe = page.split("```yaml\n")[1].split("```")[0]
    recipe = recipe.replace("kafka.example.com:9092", stack.settings.kafka_bootstrap)
    client = OpenLineageClient(config=yaml.safe_load(recipe.replace("openlineage.events", stack.topic)))
    run = Run(new_run_id())
    client.emit(RunEvent(eventType=RunState.START, eventTime=at(), run=run, job=Job("docs", "recipe")))
    stack.drain()
    page = reply_of(stack.cli("events", "list", "--run-id", run.runId, "--json"))
    assert [event["status"] for event in page["events"]] == ["processed"]


async def test_the_sample_loads_with_three_failures_and_no_warning(running, capsys):
    await load_sample(running.settings)
    events = running.all("events")
    assert f"{len(events) - 3} processed, 3 failed" in capsys.readouterr().out
    assert [event for event in events if event.get("warnings")] == []
    failures = sorted(
        (
            event["error"]["code"],
            [fault["path"] for fault in event["error"]["validationErrors"] if fault["path"]],
        )
        for event in events
        if event["status"] == "failed"
    )
    assert failures == [
        ("INVALID_EVENT", ["/eventType"]),
        ("INVALID_EVENT", ["/job/namespace"]),
        ("NOT_JSON", []),
    ]
    assert [running.get("assets", type=kind)["total"] for kind in ("job", "dataset")] == [34, 41]

    await load_sample(running.settings)
    running.drain()
    assert running.get("events")["total"] == len(events)

    (invalid, _) = reply_of(running.cli("events", "list", "--error-code", "INVALID_EVENT", "--json"))[
        "events"
    ]
    assert "/eventType: " in running.cli("events", "get", invalid["id"]).stdout
