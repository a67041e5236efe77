"""MongoDB's work for one database, so that other users of the server do not show in it."""

from contextlib import contextmanager
from dataclasses import asdict, dataclass
from functools import cache

import bson
from pymongo import monitoring

from wakeline_schemas.limits import MIB

_PROFILE_BYTES = 256 * MIB
_READ_ON_A_TIMER = (".revoked_tokens", ".meta")  # so a busy machine reads them more often


@dataclass
class Cost:
    documents: int = 0
    keys: int = 0
    bytes_received: int = 0
    queries: int = 0  # without the round trips for a result's further batches


def assert_at_most_doubles(few, many):
    assert few.documents + few.keys and few.bytes_received, f"the meter saw nothing: {few}"
    grown = {
        name: (before, after)
        for name, before in asdict(few).items()
        if name != "queries" and (after := getattr(many, name)) > 2 * before
    }
    assert not grown, f"more than twice the cost after ten times the steps: {grown}"


class _Commands(monitoring.CommandListener):
    """The server counts bytes only for all its clients together, and the profiler cuts long commands."""

    def __init__(self):
        self.sizes = {}  # by the name of each database that is being measured

    def started(self, event):
        if (sizes := self.sizes.get(event.database_name)) is not None:
            sizes.append(len(bson.encode(event.command)))

    def succeeded(self, event):
        pass

    def failed(self, event):
        pass


@cache
def _commands():
    # The driver cannot forget a listener, so a process has only one.
    listener = _Commands()
    monitoring.register(listener)
    return listener


class Meter:
    """It sees the bytes of the clients that this process creates after it."""

    def __init__(self, database):
        self._database, self._commands = database, _commands()

    @contextmanager
    def measuring(self):
        """The cost is filled in when the block ends."""
        database, cost = self._database, Cost()
        database.drop_collection("system.profile")
        profile = database.create_collection("system.profile", capped=True, size=_PROFILE_BYTES)
        database.command("profile", 2)
        self._commands.sizes[database.name] = []
        try:
            yield cost
        finally:
            cost.bytes_received = sum(self._commands.sizes.pop(database.name))
            database.command("profile", 0)
        assert database.command("collStats", profile.name)["size"] < _PROFILE_BYTES / 2, "it may have wrapped"
        for operation in profile.find({}, ["docsExamined", "keysExamined", "op", "ns"]):
            cost.queries += operation["op"] != "getmore" and not operation["ns"].endswith(_READ_ON_A_TIMER)
            cost.documents += operation.get("docsExamined", 0)
            cost.keys += operation.get("keysExamined", 0)
