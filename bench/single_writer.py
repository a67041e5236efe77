"""The share of an event's CPU that only the holder of the fold's lease can spend, which caps the workers.

A worker does all its jobs at once, so its CPU cannot be told apart. A child process therefore does them one
after another, in a new database: it stores all events through `Backend.ingestor`, folds them, checks the
health of their assets, and renders the change events. Each phase is charged the CPU time of that process and
of mongod. The single writer's part is the fold, and the transactions in which a check is saved, which take
the same lease. The share is that part divided by all phases.

The phases leave out talking to Kafka, which makes the share a little too high. A real drain has that too, so
the same CPU is also shown as a share of the drain just before. That is too low, since a drain has idle loops
and may fold more often. Here each fold is as large as its budgets allow, as in a long backlog.
"""

import contextlib
import json
import pickle
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from pathlib import Path

import psutil
import uvloop

from bench.harness import Drain, OnMongo, Servers, check_stored, count_runs, cpu_seconds, environment
from bench.report import median_ratio, row, table
from wakeline.tuning import collect_garbage_rarely, reuse_freed_memory
from wakeline_schemas.limits import BATCH_EVENTS, MIB
from wakeline_schemas.settings import Settings
from wakeline_service.backend import Backend
from wakeline_service.ingest.ingestor import Message
from wakeline_store.graph.lock import FoldLock
from wakeline_store.slicing import hand_over_promptly

Phases = dict[str, list[float]]  # the seconds of CPU in the process, and in mongod

_PHASES = ("store", "fold", "check", "save checks", "render changes")
_UNDER_THE_LEASE = ("fold", "save checks")


def run_phases(servers: Servers, events: list[tuple[str, bytes]]) -> Phases:
    with OnMongo(servers) as place:
        given, result = (servers.directory / f"{place.name}.{suffix}" for suffix in ("pickle", "json"))
        given.write_bytes(pickle.dumps([event for _, event in events]))
        place.callback(given.unlink)
        mongod = place.database_process.process()
        assert mongod
        command = [sys.executable, "-m", __name__, given, result, str(mongod.pid)]
        subprocess.run(command, env=environment(place.variables), stdout=sys.stderr, check=True)
        check_stored(place.database, len(events), count_runs(events))
        return json.loads(result.read_text())


def report(runs: Sequence[Phases], drains: Sequence[Drain]) -> float:
    table("The same events, one phase after another", "", "Own µs/event", "Database µs/event")
    for name in runs[0]:
        each_side = zip(*(phases[name] for phases in runs), strict=True)
        row(name, *(f"{statistics.median(side) / drains[0].events * 1e6:,.0f}" for side in each_side))
    leased = [sum(sum(phases[name]) for name in _UNDER_THE_LEASE) for phases in runs]
    share = median_ratio(leased, (sum(map(sum, phases.values())) for phases in runs))
    of_drain = median_ratio(leased, (drain.own_cpu_seconds + drain.database_cpu_seconds for drain in drains))
    print(f"\nThe single writer has {share:.3f} of these phases' CPU, which is {of_drain:.3f} of a drain's.")
    return share


class _Meter:
    """Charges CPU time to the innermost phase."""

    def __init__(self, mongod: psutil.Process) -> None:
        self._mongod = mongod
        self._own, self._database = Counter[str](), Counter[str]()

    @contextlib.contextmanager
    def phase(self, name: str) -> Iterator[None]:
        own, database = self._uncharged()
        yield
        own_after, database_after = self._uncharged()
        self._own[name] += own_after - own
        self._database[name] += database_after - database

    def _uncharged(self) -> tuple[float, float]:
        return time.process_time() - self._own.total(), cpu_seconds(self._mongod) - self._database.total()

    def phases(self) -> Phases:
        return {name: [self._own[name], self._database[name]] for name in _PHASES}


async def _work(events: list[bytes], meter: _Meter) -> None:
    backend = Backend(Settings())
    await backend.open()
    hand_over_promptly()
    generation = await backend.store.generations.active()
    admin = generation.structures.collection.database.client.admin
    with_lock = backend.folds.with_lock

    async def metered_with_lock(action: Callable[[FoldLock], Awaitable[None]]) -> None:
        with meter.phase("save checks"):
            await with_lock(action)

    with meter.phase("store"):
        for start in range(0, len(events), BATCH_EVENTS):
            await backend.ingestor.process([Message(raw) for raw in events[start : start + BATCH_EVENTS]])
    await admin.command("fsync")  # or the fold could be charged for the checkpoint of what was stored
    with meter.phase("fold"):
        while await generation.outbox.newest() is not None:
            await backend.folds.catch_up(generation)
    backend.folds.with_lock = metered_with_lock
    with meter.phase("check"):
        while await generation.unchecked.newest() is not None:
            await backend.checker.check()
    with meter.phase("render changes"):
        position = 0
        while entries := await backend.store.changes.read(position, enough_bytes=4 * MIB):
            position = entries[-1].offset
    backend.store.close()


def _main(given: str, result: str, mongod_pid: str) -> None:
    reuse_freed_memory()
    events, meter = pickle.loads(Path(given).read_bytes()), _Meter(psutil.Process(int(mongod_pid)))
    collect_garbage_rarely()
    uvloop.run(_work(events, meter))
    Path(result).write_text(json.dumps(meter.phases()))


if __name__ == "__main__":
    _main(*sys.argv[1:])
