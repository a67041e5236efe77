import json
import re
import signal
import socket
import stat
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from socketserver import BaseRequestHandler, TCPServer
from threading import Thread

import pytest
import requests
from confluent_kafka.admin import AdminClient
from pymongo import MongoClient

from tests.support.stacks import LocalStack, is_alive, only_line
from tests.support.waiting import eventually
from wakeline_tools.stack.ports import LOOPBACK


def paste_curl_line(output: str) -> dict:
    line = output.splitlines()[-1]
    assert line.startswith("curl ")
    return json.loads(subprocess.run(["sh", "-c", line], capture_output=True, check=True).stdout)


@contextmanager
def occupied(address: tuple[str, int]) -> Iterator[None]:
    """Hangs up on callers: mongod rings its old address, and would wait 30 s for a silent one."""

    class Squatter(TCPServer):
        allow_reuse_address = True

    with Squatter(address, BaseRequestHandler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


@pytest.mark.slow
def test_a_stack_keeps_its_sample_through_a_kill_and_a_restart_without_kafka(stack):
    output = stack.up("--sample")
    total = paste_curl_line(output)["total"]
    first, env = stack.pids(), stack.env
    assert total > 0
    assert set(first) == {"mongod", "kafka", "worker", "api"}
    assert stat.S_IMODE((stack.directory / "env").stat().st_mode) == 0o600
    assert env["WAKELINE_TOKEN"] not in output
    [(console, token)] = re.findall(r"Console +(\S+)/#token=(\S+)", output)
    caller = requests.get(f"{console}/api/v1/openlineage/me", headers={"Authorization": f"Bearer {token}"})
    assert "admin" in caller.json()["scopes"]
    broker = AdminClient({"bootstrap.servers": env["WAKELINE_KAFKA_BOOTSTRAP"]})
    assert "wakeline.changes" in broker.list_topics(timeout=60).topics

    stack.kill("worker")
    stack.up()
    second = stack.pids()
    assert {name for name in first if first[name] != second[name]} == {"worker"}

    assert stack.run("down").returncode == 0
    assert not any(map(is_alive, second.values()))
    assert stack.pids() == {}

    assert paste_curl_line(stack.up("--no-kafka"))["total"] == total
    assert set(stack.pids()) == {"mongod", "worker", "api"}
    assert stack.env["WAKELINE_KAFKA_BOOTSTRAP"] == ""
    secrets = ("WAKELINE_JWT_SECRET", "WAKELINE_AWS_KEYS", "WAKELINE_ENCRYPTION_KEY")
    for kept in (*secrets, "WAKELINE_URL", "WAKELINE_MONGO_URL"):
        assert stack.env[kept] == env[kept]


@pytest.mark.slow
def test_two_stacks_run_side_by_side(stack, tmp_path):
    with LocalStack(tmp_path / "other") as other:
        output = stack.up("--no-kafka")
        # The first stack's addresses, still in the shell, must not draw the second one to its database.
        inherited = {
            name: stack.env[name] for name in ("WAKELINE_MONGO_URL", "WAKELINE_URL", "WAKELINE_PORT")
        }
        other_output = other.up("--no-kafka", WAKELINE_STRICT="true", **inherited)
        assert other.env["WAKELINE_STRICT"] == "true"
        assert all(other.env[name] != value for name, value in inherited.items())
        assert paste_curl_line(other_output)["total"] == 0
    assert paste_curl_line(output)["total"] == 0


def test_the_database_moves_when_its_port_is_taken(stack):
    stack.up("--no-kafka", "--services-only")
    with MongoClient(stack.env["WAKELINE_MONGO_URL"]) as client:
        client.notes.notes.insert_one({"_id": "before"})
        address = client.address
    stack.run("down")
    with occupied(address):
        stack.up("--no-kafka", "--services-only")
    with MongoClient(stack.env["WAKELINE_MONGO_URL"]) as client:
        client.notes.notes.insert_one({"_id": "after"})
        assert client.address != address
        assert client.notes.notes.count_documents({}) == 2


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, "down"])
def test_the_foreground_stops_everything_when_it_ends(stack, tmp_path, ending):
    output = tmp_path / "output"
    with output.open("w") as file:
        up = subprocess.Popen(stack.command("up", "--no-kafka", "--services-only"), stdout=file)
    try:
        eventually(lambda: "Ctrl-C" in output.read_text(), timeout=200)
        mongod = stack.pids()["mongod"]
        if ending == "down":
            stack.run("down")
        else:
            up.send_signal(ending)
        assert up.wait(60) == 0
        assert not is_alive(mongod)
    finally:
        up.kill()


def test_a_busy_api_port_is_refused_before_anything_starts(stack):
    with socket.create_server((LOOPBACK, 0)) as squatter:
        port = str(squatter.getsockname()[1])
        line = only_line(stack.run("up", "--detach", "--port", port))
    assert port in line
    assert "--port 0" in line
    assert stack.pids() == {}


def test_data_of_another_mongodb_series_is_refused(stack):
    (stack.directory / "mongod").mkdir(parents=True)
    (stack.directory / "mongod" / "wakeline-series").write_text("7.0\n")
    assert "MongoDB 7.0" in only_line(stack.run("up", "--detach", "--port", "0"))


def test_a_server_that_dies_on_start_names_its_log(stack):
    (stack.directory / "mongod" / "mongod.lock").mkdir(parents=True)
    result = stack.run("up", "--detach", "--port", "0", "--no-kafka")
    assert result.returncode == 1
    assert "mongod ended while starting" in result.stderr.splitlines()[-1]
    assert "mongod.log" in result.stderr
    assert "Traceback" not in result.stderr
    assert stack.pids() == {}


def test_down_spares_a_process_that_inherited_a_pid(stack):
    stack.directory.mkdir()
    bystander = subprocess.Popen(["sleep", "60"])
    try:
        (stack.directory / "api.pid").write_text(f"{bystander.pid}\n")
        (stack.directory / "worker.pid").write_text("")
        assert "No stack runs" in stack.run("down").stdout
        assert bystander.poll() is None
    finally:
        bystander.kill()
        bystander.wait()


def test_a_sample_without_a_worker_is_wrong_usage(stack):
    assert stack.run("up", "--sample", "--services-only").returncode == 2
