import pytest
from pymongo import MongoClient

from wakeline_tools.stack import mongodb
from wakeline_tools.stack.ports import free_port


class Mongod:
    """A server that a test may break."""

    def __init__(self, directory):
        self._directory, self._port = directory, free_port()
        self.url = mongodb.mongo_url(self._port)

    def start(self):
        options = ["--setParameter", "enableTestCommands=1"]
        self.daemon = mongodb.start_mongod(self._directory, self._port, options=options)
        mongodb.form_replica_set(self.daemon, [self._port])

    def command(self, *words, **fields):
        with MongoClient(self.url) as client:
            client.admin.command(*words, **fields)


@pytest.fixture(scope="module")
def mongod(own_servers, tmp_path_factory):
    server = Mongod(tmp_path_factory.mktemp("mongod"))
    try:
        server.start()
        yield server
    finally:
        server.daemon.stop(timeout_seconds=1)
