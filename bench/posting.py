"""Ingest over HTTP, one event a request, beside the HTTP floor."""

import argparse
import asyncio
import sys
from collections.abc import Callable, Iterator

import aiohttp
import uvloop

from bench.harness import Contender, Drain, OnMongo, Servers, Wakeline, wait_for
from bench.ingest import compare, describe_events, drain_table, report_drains
from bench.targets import Figures
from bench.workload import Workload
from wakeline_tools.stack.ports import LOOPBACK, free_port, is_listening
from wakeline_tools.stack.processes import Daemon

_CONNECTIONS = 8


class HttpFloor(OnMongo):
    def __init__(self, servers: Servers) -> None:
        super().__init__(servers)
        self.port = free_port()
        variables = self.variables | {"WAKELINE_PORT": str(self.port)}
        self.consumer = self.start("floor", [sys.executable, "-m", "bench.http_floor"], variables)


def measure(servers: Servers, options: argparse.Namespace) -> Figures:
    events = list(Workload().events(0, max(2, options.events // 8 * 2)))
    floors, ours, floor_disk, our_disk = [], [], [], []
    for _ in range(options.runs):
        with HttpFloor(servers) as floor:
            floor.consumer.wait_until(lambda: is_listening(floor.port))
            floors.append(_post(floor, floor.port, {}, events, floor.has_stored_all))
            floor_disk.append(floor.disk_share())
        with Wakeline(servers) as wakeline:
            api = wakeline.start_api()
            wakeline.wait_until_joined()
            headers = {"Authorization": wakeline.http.headers["Authorization"]}
            ours.append(_post(wakeline, wakeline.port, headers, events, wakeline.has_folded_all, api))
            wait_for(wakeline.has_stored_all)
            our_disk.append(wakeline.disk_share())
            wakeline.check()
    drain_table(f"Ingest over HTTP, {_CONNECTIONS} connections: {describe_events(events)}")
    report_drains("HTTP floor", floors, floor_disk)
    report_drains("wakeline: the API and a worker", ours, our_disk)
    figures = compare(ours, floors)
    print(f"\nwakeline is at {figures['speed']:.2f} of the HTTP floor.")
    return figures


def _post(
    contender: Contender,
    port: int,
    headers: dict[str, str],
    events: list[tuple[str, bytes]],
    is_done: Callable[[], bool],
    *others: Daemon,
) -> Drain:
    bodies = [body for _, body in contender.counted(events)]
    url = f"http://{LOOPBACK}:{port}/api/v1/lineage"
    return contender.timed(
        len(bodies), is_done, *others, send=lambda: uvloop.run(_send(url, headers, iter(bodies)))
    )


async def _send(url: str, headers: dict[str, str], bodies: Iterator[bytes]) -> None:
    async def one_after_another() -> None:
        for body in bodies:
            async with http.post(url, data=body) as reply:
                await reply.read()

    headers = headers | {"Content-Type": "application/json"}
    async with aiohttp.ClientSession(headers=headers, raise_for_status=True) as http:
        await asyncio.gather(*(one_after_another() for _ in range(_CONNECTIONS)))
