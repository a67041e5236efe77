"""A wakeline in the test's process that is fed one history, and says what its work costs."""

import asyncio
from contextlib import AsyncExitStack

from aiohttp.test_utils import TestServer
from pymongo import MongoClient

from tests.cost.meter import Meter
from tests.support.deployment import API_PREFIX, TIMEOUT_SECONDS
from tests.support.in_process import InProcess
from wakeline_api.service import Service

_BATCH_STEPS = 250


class Metered(InProcess):
    def __init__(self, services, history):
        super().__init__(services)
        client = self._cleanup.enter_context(MongoClient(services.mongo_url))
        self._meter = Meter(client[self.settings.mongo_db])
        self._history = history
        self.steps = 0

    def grow_to(self, steps):
        while self.steps < steps:
            first, self.steps = self.steps, min(steps, self.steps + _BATCH_STEPS)
            batch = [self._history(step) for step in range(first, self.steps)]
            self.run(self._write([[(batch, True)]]))

    def cost_of_steps(self, count):
        """Each event is ingested and folded alone."""
        with self._meter.measuring() as cost:
            for _ in range(count):
                self.grow_to(self.steps + 1)
        return cost

    def read(self, path, **parameters):
        return _body(self.get(path, **parameters))

    def cold_read(self, path, **parameters):
        """The reply and its cost, from a new API: one that has answered before may answer from memory."""
        cleanup = AsyncExitStack()
        try:
            url = self.run(self._start_another_api(cleanup))
            # This waits for the API to open the database, which is no part of a read's cost.
            _body(self._http.get(f"{url}events", params={"limit": 1}, timeout=TIMEOUT_SECONDS))
            with self._meter.measuring() as cost:
                reply = self._http.get(url + path, params=parameters, timeout=TIMEOUT_SECONDS)
        finally:
            self.run(cleanup.aclose())
        return _body(reply), cost

    async def _start_another_api(self, cleanup):
        service = Service(self.settings)
        server = await cleanup.enter_async_context(TestServer(service.app, host="127.0.0.1"))
        cleanup.callback(asyncio.create_task(service.run(asyncio.Event())).cancel)
        return str(server.make_url(API_PREFIX))


def _body(reply):
    assert reply.status_code == 200, f"{reply.url}: {reply.text}"
    return reply.json()
