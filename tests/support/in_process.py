"""Two writers and an API inside the test's process, for tests that need hundreds of small histories."""

import asyncio
import itertools
import secrets
import threading
from contextlib import AsyncExitStack

import requests
from aiohttp.test_utils import TestServer

from tests.support.deployment import API_PREFIX, TIMEOUT_SECONDS
from tests.support.events import encode
from tests.support.histories import deliveries, placed
from tests.support.snapshots import Snapshots
from wakeline_api.service import Service
from wakeline_api.tokens import issue_token
from wakeline_schemas.settings import Settings
from wakeline_service.backend import Backend
from wakeline_service.ingest.ingestor import Message


class InProcess:
    def __init__(self, services):
        self.settings = Settings(
            mongo_url=services.mongo_url,
            mongo_db=f"test-{secrets.token_hex(6)}",
            jwt_secret=secrets.token_urlsafe(48),
        )
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._cleanup = AsyncExitStack()
        self._namespaces = (f"history-{number}" for number in itertools.count())
        self._http = self._cleanup.enter_context(requests.Session())
        self._http.trust_env = False
        self._http.headers["Authorization"] = (
            f"Bearer {issue_token(self.settings, ['admin'], 86_400, 'tests')}"
        )

    def __enter__(self):
        self._thread.start()
        self.run(self._start())
        return self

    def __exit__(self, *_):
        self.run(self._cleanup.aclose())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(TIMEOUT_SECONDS)

    def get(self, path, **parameters):
        return self._http.get(self._url + path, params=parameters, timeout=TIMEOUT_SECONDS)

    def store(self, *events):
        self.run(self._write([[(events, False)], []]))

    def new_namespace(self):
        return next(self._namespaces)

    def load(self, history, random=None):
        """Store a history in a fresh namespace: in one batch, or as disorderly as `random` makes it."""
        namespace = self.new_namespace()
        events = placed(history, namespace)
        self.run(self._write(deliveries(events, random) if random else [[(events, False)], []]))
        return Snapshots(self.get, namespace)

    async def _write(self, writers):
        async def write(backend, steps):
            for batch, folds in steps:
                arrivals = await backend.ingestor.process([Message(encode(event)) for event in batch])
                assert [a.parsed.failure for a in arrivals if a.parsed.failure] == []
                if folds:
                    await backend.folds.folded()

        await asyncio.gather(*map(write, self.backends, writers))

    async def _start(self):
        self.backends = [Backend(self.settings), Backend(self.settings)]
        self.stores = [backend.store for backend in self.backends]
        for store in self.stores:
            self._cleanup.callback(store.close)
            await store.open()
        self._cleanup.push_async_callback(self.stores[0].client.drop_database, self.settings.mongo_db)
        service = Service(self.settings)
        server = await self._cleanup.enter_async_context(TestServer(service.app, host="127.0.0.1"))
        self._url = str(server.make_url(API_PREFIX))
        self._cleanup.callback(asyncio.create_task(service.run(asyncio.Event())).cancel)
