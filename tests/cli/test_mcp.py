"""`wakeline mcp`, with the official client."""

import json
import signal
import sys
from subprocess import PIPE, Popen

import pytest
from mcp import Client, StdioServerParameters

from tests.support.asking import api_holding
from tests.support.events import encode
from tests.support.launching import WAKELINE, run_in_process
from tests.support.questions import DAY, FAILED_RUN_ID, HISTORY, NOW, clean, run, table
from wakeline.assistant.bounding import LONGEST_REPLY_CHARS
from wakeline_api.tokens import issue_token

WIDE = run("split", 0, [table("hub")], [table(f"shard_{number}") for number in range(400)])

# Each tool's arguments, the path to a value in its reply, and that value.
CALLS = {
    "search": ({"text": "total"}, "results.0.asset.name", "shop/revenue"),
    "health": ({"name": "shop.rates", "as_of": NOW}, "state", "ok"),
    "why": ({"name": "revenue", "as_of": NOW}, "causes.0.run.runId", FAILED_RUN_ID),
    "impact": ({"name": "shop.orders", "column": "amount"}, "affected.0.certainty", "certain"),
    "history": ({"name": "clean"}, "history.0.kind", "codeChange"),
    "list_runs": ({"name": "load", "state": "FAIL"}, "runs.0.runId", FAILED_RUN_ID),
    "get_run": ({"run_id": FAILED_RUN_ID}, "error.message", "disk full\non db-1"),
    "exposure": ({"tag": "pii"}, "tagged.0.asset.name", "raw.orders"),
    "problems": ({"kind": "failedRun"}, "problems.0.asset.name", "raw.orders"),
    "check": ({"events": clean(9 * DAY, ["id", "email"])}, "breaking.0.column", "amount"),
}


@pytest.fixture(scope="module")
def shop(services, tmp_path_factory):
    with api_holding(services, tmp_path_factory.mktemp("mcp"), map(encode, HISTORY + WIDE)) as deployment:
        yield deployment


def client_of(shop, token=None):
    token = token or issue_token(shop.settings, ["read"], 3600, "assistant")
    env = {"WAKELINE_URL": shop.url, "WAKELINE_TOKEN": token}
    return Client(
        StdioServerParameters(command=WAKELINE[0], args=[*WAKELINE[1:], "mcp"], env=env, cwd=shop.directory)
    )


async def test_the_client_lists_the_tools_and_gets_an_answer_from_each(shop):
    async with client_of(shop) as client:
        tools = (await client.list_tools()).tools
        assert {tool.name for tool in tools} == set(CALLS)
        assert all(tool.annotations.read_only_hint and tool.description for tool in tools)
        for name, (arguments, path, expected) in CALLS.items():
            result = await client.call_tool(name, arguments)
            assert not result.is_error, result.content
            value = json.loads(result.content[0].text)
            for step in path.split("."):
                value = value[int(step) if step.isdigit() else step]
            assert value == expected, name


async def test_a_failure_says_what_to_do_and_a_long_reply_says_that_it_is_cut(shop):
    async with client_of(shop) as client:
        for arguments, hint in [
            ({"name": "orders"}, "raw.orders"),
            ({"name": "shop.ordres"}, "The nearest: shop.orders"),
            ({"name": "load", "as_of": "soon"}, "asOf"),
            ({}, "name"),
        ]:
            result = await client.call_tool("health", arguments)
            assert result.is_error and hint in result.content[0].text
        text = (await client.call_tool("impact", {"name": "hub"})).content[0].text
    reply = json.loads(text)
    assert len(text) <= LONGEST_REPLY_CHARS
    assert f"{len(reply['affected'])} of the 401 items of affected" in reply["caveats"][-1]["message"]


async def test_a_tool_has_no_more_rights_than_the_token(shop):
    async with client_of(shop, "expired-long-ago") as client:
        result = await client.call_tool("problems", {})
    assert result.is_error and "WAKELINE_TOKEN" in result.content[0].text
    assert "expired-long-ago" not in result.content[0].text


def test_ctrl_c_ends_the_server_while_it_waits_for_a_request(tmp_path):
    with Popen([*WAKELINE, "mcp"], stdin=PIPE, stdout=PIPE, cwd=tmp_path) as server:
        server.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        server.stdin.flush()
        assert json.loads(server.stdout.readline())["id"] == 1
        server.send_signal(signal.SIGINT)
        assert server.wait(30) == -signal.SIGINT


def test_without_the_extra_the_command_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    result = run_in_process("mcp")
    assert (result.returncode, result.stdout) == (1, "")
    assert "pip install 'wakeline[mcp]'" in result.stderr
