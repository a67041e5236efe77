"""The faults. Each strikes while MongoDB is seen to hold a write of ours, so none hits an idle system."""

import random
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import NamedTuple

import psutil
from pymongo.errors import ConnectionFailure, NotPrimaryError, PyMongoError

from tests.chaos.rig import SESSION_SECONDS
from tests.support.deployment import Process

# The steps of the write path, as a command and its collection.
STEPS = {
    "outbox insert": ("insert", "outbox1"),
    "events insert": ("insert", "events"),
    "fold": ("insert", "changes"),
    "fold's commit": ("commitTransaction", None),
}
_HOLD_MS = 1_000
_HOLD_UNTIL_KILLED_MS = 30_000
_FREEZE_SECONDS = SESSION_SECONDS + 3  # outlasts the fold's lease too
_PRIMARY_AWAY_SECONDS = 3


class Write(NamedTuple):
    process: Process
    port: int  # of the primary


class Fault(NamedTuple):
    strike: Callable
    step: str
    burst: range  # the messages that are released for it to hit

    def __str__(self):
        writer = "the API's" if self.strike is kill_api else "a worker's"
        return f"{self.strike.__name__.replace('_', ' ')}, during {writer} {self.step}"


def plan_faults(seed, length):
    chance, steps = random.Random(f"faults {seed}"), list(STEPS)
    strikes = [
        (kill_worker, "events insert"),  # only Kafka's events are inserted by a worker
        (kill_worker, chance.choice(["outbox insert", "fold", "fold's commit"])),
        (freeze_worker, chance.choice([*steps, "fold"])),
        (kill_api, "events insert"),
        (kill_broker, "events insert"),
        (step_down_primary, chance.choice(steps)),
        (kill_primary, chance.choice(steps)),
        (add_partitions, "events insert"),
    ]
    chance.shuffle(strikes)
    share = length / (len(strikes) + 2)
    cuts = [int(share * (number + 1 + chance.uniform(-0.3, 0.3))) for number in range(len(strikes) + 1)]
    return [Fault(*strike, range(cuts[n], cuts[n + 1])) for n, strike in enumerate(strikes)]


def inject(rig, fault):
    """Returns how many events were stored when it struck."""
    command, collection = STEPS[fault.step]
    is_fatal = fault.strike in (kill_worker, kill_api)
    if (fault.strike, fault.step) == (kill_worker, "events insert"):
        # This fault exposes an offset that is committed too early, so commits must be getting through.
        rig.wait_for("the group to catch up", lambda: rig.senders.are_idle() and rig.is_committed(), 0.25)
    hold = {"failCommands": [command], "appName": "wakeline", "blockConnection": True}
    hold["blockTimeMS"] = _HOLD_UNTIL_KILLED_MS if is_fatal else _HOLD_MS
    if collection:
        hold["namespace"] = f"{rig.database.name}.{collection}"
    holding = set()

    def hold_on_primary():
        port = rig.database.client.address[1]
        if port not in holding:
            rig.replica_set.members[port].admin.command(
                "configureFailPoint", "failCommand", mode="alwaysOn", data=hold
            )
            holding.add(port)
        return port

    rig.wait_for("a primary", hold_on_primary)
    rig.senders.release(fault.burst.stop)
    stored, write = rig.wait_for(
        f"the moment to {fault}",
        lambda: (write := _held_write(rig, fault, hold_on_primary())) and (rig.stored(), write),
        pause=0.03,
    )
    # Switching a failpoint off returns only when its writes are through, too late for the strike.
    with ThreadPoolExecutor() as pool:
        releases = {port: pool.submit(_stop_holding, rig, port) for port in holding}
        fault.strike(rig, write)
        for port, release in releases.items():
            # MongoDB would else finish the write for the dead. Living processes repeat theirs.
            while is_fatal and not release.done():
                _kill_held_operations(rig, fault, port)
                wait([release], timeout=0.1)
    return stored


def _stop_holding(rig, port):
    with suppress(ConnectionFailure):
        rig.replica_set.members[port].admin.command("configureFailPoint", "failCommand", mode="off")


def _kill_held_operations(rig, fault, port):
    with suppress(PyMongoError):
        for operation in _held_operations(rig, fault, port):
            rig.replica_set.members[port].admin.command("killOp", op=operation["opid"])


def _held_operations(rig, fault, port):
    command, collection = STEPS[fault.step]
    match = {"appName": "wakeline", f"command.{command}": collection or 1}
    pipeline = [{"$currentOp": {}}, {"$match": match}, {"$sort": {"microsecs_running": 1}}]
    return rig.replica_set.members[port].admin.aggregate(pipeline)


def _held_write(rig, fault, port):
    for operation in _held_operations(rig, fault, port):
        client_port = int(operation["client"].rpartition(":")[2])
        for process in rig.apis if fault.strike is kill_api else set(rig.workers) - rig.frozen:
            connections = psutil.Process(process.popen.pid).net_connections("tcp4")
            if any(connection.laddr.port == client_port for connection in connections):
                return Write(process, port)
    return None


def kill_worker(rig, write):
    write.process.kill()
    rig.workers.remove(write.process)
    rig.workers.append(rig.deployment.start_worker(wait=False))


def kill_api(rig, write):
    write.process.kill()
    rig.apis[:] = [rig.deployment.start_api(wait=False)]


def freeze_worker(rig, write):
    write.process.freeze()
    rig.frozen.add(write.process)
    rig.repairs.enter(_FREEZE_SECONDS, 0, write.process.thaw)
    rig.repairs.enter(_FREEZE_SECONDS, 1, rig.frozen.remove, [write.process])


def kill_broker(rig, _write):
    rig.broker.kill()
    rig.broker.start()


def step_down_primary(rig, write):
    with suppress(NotPrimaryError):  # on a loaded machine, an election can get there first
        rig.replica_set.members[write.port].admin.command(
            "replSetStepDown", _PRIMARY_AWAY_SECONDS, secondaryCatchUpPeriodSecs=1, force=True
        )


def kill_primary(rig, write):
    rig.replica_set.kill_member(write.port)
    rig.repairs.enter(_PRIMARY_AWAY_SECONDS, 0, rig.replica_set.start_member, [write.port])


def add_partitions(rig, _write):
    rig.partitions += 3
    rig.broker.grow_topic(rig.deployment.topic, rig.partitions)
