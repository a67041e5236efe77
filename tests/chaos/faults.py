"""The faults. Each strikes while MongoDB is seen to hold a write of ours, so none hits an idle system."""

import random
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import psutil
from pymongo.errors import NotPrimaryError, PyMongoError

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
_FREEZE_SECONDS = SESSION_SECONDS + 3  # outlasts the fold's lease too
_PRIMARY_AWAY_SECONDS = 3


class Write(NamedTuple):
    process: Process
    port: int  # of the primary
    operation: int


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
    hold = {
        "failCommands": [command],
        "appName": "wakeline",
        "blockConnection": True,
        "blockTimeMS": _HOLD_MS,
    }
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
    for port in holding:  # writes that are held already stay so
        with suppress(PyMongoError):
            rig.replica_set.members[port].admin.command("configureFailPoint", "failCommand", mode="off")
    fault.strike(rig, write)
    return stored


def _held_write(rig, fault, port):
    command, collection = STEPS[fault.step]
    match = {"appName": "wakeline", f"command.{command}": collection or 1}
    pipeline = [{"$currentOp": {}}, {"$match": match}, {"$sort": {"microsecs_running": 1}}]
    for operation in rig.replica_set.members[port].admin.aggregate(pipeline):
        client_port = int(operation["client"].rpartition(":")[2])
        for process in rig.apis if fault.strike is kill_api else set(rig.workers) - rig.frozen:
            connections = psutil.Process(process.popen.pid).net_connections("tcp4")
            if any(connection.laddr.port == client_port for connection in connections):
                return Write(process, port, operation["opid"])
    return None


def kill_worker(rig, write):
    _kill_with_its_write(rig, write)
    rig.workers.remove(write.process)
    rig.workers.append(rig.deployment.start_worker(wait=False))


def kill_api(rig, write):
    _kill_with_its_write(rig, write)
    rig.apis[:] = [rig.deployment.start_api(wait=False)]


def _kill_with_its_write(rig, write):
    """As if the request had never left the machine; MongoDB would else finish it for the dead."""
    write.process.kill()
    rig.replica_set.members[write.port].admin.command("killOp", op=write.operation)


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
