"""Finding and running MongoDB."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pymongo import MongoClient
from pymongo.errors import OperationFailure, PyMongoError

from wakeline_schemas.errors import WakelineError
from wakeline_tools.stack.conda import conda_prefix
from wakeline_tools.stack.ports import LOOPBACK
from wakeline_tools.stack.processes import Daemon, version_of

SERIES = "8.0"
REPLICA_SET = "wakeline"
_NOT_YET_INITIALIZED = 94
# With glibc holding rseq, MongoDB's allocator does without the per-CPU caches that crash on Linux 6.19 to
# 7.0.13 (SERVER-121912). MongoDB's own images and guides set the opposite.
SAFE_TUNABLE = "glibc.pthread.rseq=1"


def mongo_program(name: str = "mongod") -> Path:
    """`mongod` or `mongos` of our series: the one on PATH, else a downloaded one."""
    on_path = shutil.which(name)
    if on_path and version_of([on_path, "--version"], r"version v(\d+\.\d+)") == SERIES:
        return Path(on_path).absolute()
    remedy = f"Check the network, or put {name} {SERIES} on PATH."
    return conda_prefix(f"mongodb-{SERIES}", [f"mongodb={SERIES}"], remedy) / "bin" / name


def mongo_url(port: int) -> str:
    return f"mongodb://{LOOPBACK}:{port}/?directConnection=true"


def start_mongod(
    directory: Path,
    port: int,
    *,
    name: str = "mongod",
    replica_set: str = REPLICA_SET,
    cache_gb: float = 1,
    options: Sequence[str] = (),
) -> Daemon:
    """Starts a replica set member with its data in `directory/name`; `form_replica_set` waits for it."""
    data = directory.absolute() / name
    _claim_for_series(data)
    daemon = Daemon(directory, name)
    storage = ["--dbpath", str(data), "--wiredTigerCacheSizeGB", str(cache_gb), "--oplogSize", "1024"]
    daemon.start(
        [mongo_program(), *_network_options(port), *storage, "--replSet", replica_set, *options],
        _environment(),
    )
    return daemon


def start_mongos(
    directory: Path, port: int, config_servers: str, *, name: str = "mongos", options: Sequence[str] = ()
) -> Daemon:
    """Starts a router; `config_servers` reads `replica-set/host:port`."""
    daemon = Daemon(directory, name)
    daemon.start(
        [mongo_program("mongos"), *_network_options(port), "--configdb", config_servers, *options],
        _environment(),
    )
    return daemon


def form_replica_set(daemon: Daemon, ports: Sequence[int], replica_set: str = REPLICA_SET) -> None:
    """Returns once the members on `ports` have a primary. `daemon` is the first of them."""
    hosts = [f"{LOOPBACK}:{port}" for port in ports]
    client: MongoClient[dict[str, Any]] = MongoClient(
        mongo_url(ports[0]), serverSelectionTimeoutMS=500, socketTimeoutMS=30_000
    )
    with client:
        daemon.wait_until(lambda: has_primary(client, hosts, replica_set))


def has_primary(client: MongoClient[dict[str, Any]], hosts: Sequence[str], replica_set: str) -> bool:
    """Takes the next step towards a replica set of `hosts`, and tells whether it is there."""
    try:
        _configure(client, hosts, replica_set)
        hello = client.admin.command("hello")
    except PyMongoError:
        return False
    return bool(hello["isWritablePrimary"] or hello.get("primary") not in (None, hello.get("me")))


def _configure(client: MongoClient[dict[str, Any]], hosts: Sequence[str], replica_set: str) -> None:
    members = [{"_id": index, "host": host} for index, host in enumerate(hosts)]
    try:
        config = client.admin.command("replSetGetConfig")["config"]
    except OperationFailure as error:
        if error.code != _NOT_YET_INITIALIZED:
            raise
        client.admin.command("replSetInitiate", {"_id": replica_set, "members": members})
        return
    # A member that came back on another port no longer finds itself in its own configuration.
    if [member["host"] for member in config["members"]] != list(hosts):
        client.admin.command("replSetReconfig", config | {"members": members}, force=True)


def _environment() -> dict[str, str]:
    tunables = filter(None, (os.environ.get("GLIBC_TUNABLES"), SAFE_TUNABLE))  # the last one wins
    return {**os.environ, "GLIBC_TUNABLES": ":".join(tunables)}


def _network_options(port: int) -> list[str]:
    return ["--bind_ip", LOOPBACK, "--port", str(port), "--nounixsocket", "--quiet"]


def _claim_for_series(data: Path) -> None:
    record = data / "wakeline-series"
    if not record.exists():
        data.mkdir(parents=True, exist_ok=True)
        record.write_text(f"{SERIES}\n")
    elif (recorded := record.read_text().strip()) != SERIES:
        raise WakelineError(
            f"{data} holds data of MongoDB {recorded}, and this wakeline runs {SERIES}. "
            "Use the wakeline that wrote it, or another --dir."
        )
