"""No client and no query holds the API for ever."""

import asyncio
import gzip
import select
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partialmethod
from http.client import HTTPResponse
from types import SimpleNamespace
from urllib.parse import urlsplit

import psutil
import pytest
from aiohttp import test_utils

from tests.support.bulky import with_extra
from tests.support.catalog import SINGLE
from tests.support.deployment import Deployment
from tests.support.events import encode, run_event
from tests.support.in_process import InProcess
from tests.support.waiting import eventually
from wakeline_api.allowance import Allowance
from wakeline_api.errors import as_api_error
from wakeline_api.tokens import issue_token
from wakeline_schemas import ids
from wakeline_schemas.limits import LARGE_BODY_BYTES, MAX_LARGE_BODIES, MIB
from wakeline_service.backend import Backend
from wakeline_service.ingest.ingestor import Message
from wakeline_store.mongo import paging
from wakeline_store.mongo.connection import DatabaseError
from wakeline_tools.stack.ports import LOOPBACK


@pytest.fixture(scope="module")
def stack(services, tmp_path_factory):
    """`stack.api` has the usual limits, and `stack.hasty` short ones. No worker runs."""
    directory = tmp_path_factory.mktemp("time")
    with Deployment(services, directory, create_topic=False, kafka_bootstrap=None) as deployment:
        deployment.start_api(wait=False)
        deployment.hasty = deployment.start_api(request_timeout_seconds=1, idle_timeout_seconds=1)
        deployment.api.wait_until_ready()
        eventually(lambda: ask(deployment, deployment.hasty, "GET /api/v1/openlineage/assets")[0] == 200)
        yield deployment


@pytest.fixture
async def backend(stack):
    opened = Backend(stack.settings)
    await opened.store.open()
    yield opened
    opened.store.close()


@pytest.fixture
def store(backend):
    return backend.store


def connect(api):
    return socket.create_connection((LOOPBACK, api.port), timeout=60)


def head(stack, line, length=0, more_headers=""):
    headers = f"Host: wakeline\r\nAuthorization: Bearer {stack.token}\r\nContent-Length: {length}"
    return f"{line} HTTP/1.1\r\n{more_headers}{headers}\r\n\r\n".encode()


def reply_on(connection):
    with HTTPResponse(connection) as reply:
        reply.begin()
        return reply.status, reply.read().decode()


def ask(stack, api, line):
    with connect(api) as connection:
        connection.sendall(head(stack, line))
        return reply_on(connection)


def is_readable(connection, seconds=0):
    return bool(select.select([connection], [], [], seconds)[0])


def trickle(connection, piece):
    """Sends a piece ten times a second, until the server answers or hangs up."""
    with suppress(ConnectionError):
        eventually(lambda: is_readable(connection) or connection.sendall(piece))


@pytest.mark.parametrize("piece", [b"", b"a"], ids=["silent", "trickling"])
@pytest.mark.parametrize("is_reused", [False, True], ids=["new", "reused"])
def test_a_connection_whose_headers_never_end_is_closed(stack, piece, is_reused):
    with connect(stack.hasty) as connection:
        if is_reused:
            connection.sendall(head(stack, "GET /healthz"))
            assert reply_on(connection)[0] == 200
        if piece:
            connection.sendall(b"GET /healthz HTTP/1.1\r\nX-Slow: ")
        trickle(connection, piece)
        with pytest.raises(ConnectionError):
            reply_on(connection)


@pytest.mark.parametrize("piece", [b"", b" "], ids=["silent", "trickling"])
def test_a_body_that_never_ends_is_a_408(stack, piece):
    with connect(stack.hasty) as connection:
        connection.sendall(head(stack, f"POST {SINGLE}", 100_000))
        trickle(connection, piece)
        status, text = reply_on(connection)
    assert (status, "The body did not arrive within 1 seconds." in text) == (408, True)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits how long a reply may go unread")
def test_a_client_that_never_reads_its_reply_is_dropped(stack):
    event = stack.request("POST", SINGLE, data=with_extra(b'"%b"' % (b"x" * 16 * MIB))).json()["id"]

    def is_served(connection):
        served = psutil.Process(stack.hasty.popen.pid).net_connections()
        return any(each.raddr == connection.getsockname() for each in served)

    def was_dropped_after_a_200():
        with connect(stack.hasty) as connection:
            connection.sendall(head(stack, f"GET /api/v1/openlineage/events/{event}/raw"))
            if not connection.recv(12).endswith(b"200"):
                return False  # a loaded machine missed the short deadline
            return eventually(lambda: not is_served(connection))

    assert eventually(was_dropped_after_a_200)


@pytest.mark.parametrize("is_packed", [False, True], ids=["plain", "gzip"])
def test_large_bodies_wait_their_turn_and_small_ones_pass(services, monkeypatch, is_packed):
    take_place, asked, placed = Allowance.take_place, set(), set()

    async def watched(allowance):
        asked.add(allowance)
        await take_place(allowance)
        placed.add(allowance)

    monkeypatch.setattr(Allowance, "take_place", watched)
    # As in `wakeline api`, the handler gets the body as it was sent.
    monkeypatch.setattr(
        test_utils.TestServer,
        "start_server",
        partialmethod(test_utils.TestServer.start_server, auto_decompress=False),
    )
    large = encode(run_event()).ljust(2 * LARGE_BODY_BYTES)
    with InProcess(services) as product, ThreadPoolExecutor() as pool, ExitStack() as connections:
        address = urlsplit(product.get("assets").url)
        caller = SimpleNamespace(token=issue_token(product.settings, ["write"], 3_600, "tests"))

        def begin_post(body, length, headers=""):
            connection = connections.enter_context(connect(address))
            connection.sendall(head(caller, f"POST {SINGLE}", length, headers))
            return connection, pool.submit(connection.sendall, body)

        def post(body, headers=""):
            return begin_post(body, len(body), headers)[0]

        holders = [begin_post(large, 2 * len(large)) for _ in range(MAX_LARGE_BODIES)]
        eventually(lambda: len(placed) == MAX_LARGE_BODIES and all(sent.done() for _, sent in holders))
        waiting = post(gzip.compress(large), "Content-Encoding: gzip\r\n") if is_packed else post(large)
        eventually(lambda: len(asked) == MAX_LARGE_BODIES + 1)
        assert reply_on(post(encode(run_event())))[0] == 200
        assert len(placed) == MAX_LARGE_BODIES
        holders[0][0].close()
        assert reply_on(waiting)[0] == 200


async def test_a_request_that_waits_on_a_stuck_fold_is_a_503_until_the_fold_ends(stack, backend, store):
    assets = "GET /api/v1/openlineage/assets"
    ingestor = backend.ingestor
    arrivals = await ingestor.parse([Message(encode(run_event("stuck")))])
    assert await ingestor.writer.write(arrivals, await ingestor.bring_up_to_date(arrivals))
    async with store.leases.hold("fold", 60) as lease:
        assert lease is not None
        read = await asyncio.to_thread(ask, stack, stack.hasty, assets)
        retire = "POST /api/v1/openlineage/assets/" + ids.public_id("asset", bytes(16)) + "/retire"
        write = await asyncio.to_thread(ask, stack, stack.hasty, retire)
    assert (read[0], "took over 1 seconds. Try again" in read[1]) == (503, True)
    assert (write[0], "may still take effect" in write[1]) == (503, True)
    eventually(lambda: '"stuck"' in ask(stack, stack.hasty, assets)[1])


async def test_mongodb_ends_a_slow_query_and_the_client_is_told(store, monkeypatch):
    monkeypatch.setattr(paging, "QUERY_TIMEOUT_MS", 20)
    await store.database["slow"].insert_many([{"terms": 100_000} for _ in range(5_000)])
    slow = {"$expr": {"$lt": [{"$sum": {"$range": [0, "$terms"]}}, 0]}}
    with pytest.raises(DatabaseError) as raised:
        await paging.find_page(store.database["slow"], slow, [("_id", 1)], 0, 10)
    error = as_api_error(raised.value, test_utils.make_mocked_request("GET", "/"))
    assert (error.status, "took too long" in error.message) == (503, True)
