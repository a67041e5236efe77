"""Which processes a stack has, on which ports and with which settings."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path

from wakeline_schemas.errors import WakelineError
from wakeline_schemas.settings import Settings
from wakeline_store.mongo.meta import FORMAT_VERSION
from wakeline_tools.stack.mongodb import mongo_url
from wakeline_tools.stack.ports import LOOPBACK, free_port, is_free
from wakeline_tools.stack.processes import Daemon
from wakeline_tools.stack.state import State
from wakeline_tools.stack.variables import inherited_variables, settings_from

SERVERS = ("mongod", "kafka")
APPLICATIONS = ("worker", "api")
_DEFAULT_API_PORT: int = Settings.model_fields["port"].default


@dataclass(frozen=True)
class Options:
    # None: WAKELINE_PORT, else the port of last time, else the default. 0: any free port.
    api_port: int | None = None
    kafka: bool = True
    services_only: bool = False


@dataclass(frozen=True)
class Plan:
    processes: tuple[str, ...]
    ports: dict[str, int]
    variables: dict[str, str] = field(repr=False)

    def variables_of(self, application: str) -> dict[str, str]:
        if application == "worker":
            return self.variables | {"WAKELINE_WORKER_PORT": str(self.ports["worker"])}
        return self.variables

    def fingerprint(self, application: str) -> str:
        """Changes when a running `application` no longer fits the plan."""
        irrelevant = ("WAKELINE_PORT", "WAKELINE_URL") if application == "worker" else ()
        relevant = sorted(
            item for item in self.variables_of(application).items() if item[0] not in irrelevant
        )
        return hashlib.sha256(json.dumps([FORMAT_VERSION, relevant]).encode()).hexdigest()


def make_plan(directory: Path, state: State, options: Options) -> Plan:
    inherited = inherited_variables()
    asked = settings_from(inherited)
    api_port = options.api_port
    if api_port is None and "WAKELINE_PORT" in inherited:
        api_port = asked.port
    worker_port = asked.worker_port if "WAKELINE_WORKER_PORT" in inherited else 0

    def held(name: str, owner: str) -> int | None:
        return state.ports.get(name) if Daemon(directory, owner).is_running() else None

    def any_port(name: str, owner: str) -> int:
        return held(name, owner) or free_port(state.ports.get(name))

    def exact_port(name: str, port: int, remedy: str) -> int:
        if not options.services_only and port != held(name, name) and not is_free(port):
            raise WakelineError(f"Port {port} on {LOOPBACK} is in use, so the {name} cannot start. {remedy}")
        return port

    ports = {
        "mongod": any_port("mongod", "mongod"),
        "kafka": any_port("kafka", "kafka"),
        "controller": any_port("controller", "kafka"),
        "worker": any_port("worker", "worker"),
    }
    if worker_port:
        ports["worker"] = exact_port("worker", worker_port, "Free it, or unset WAKELINE_WORKER_PORT.")
    if api_port == 0:
        ports["api"] = any_port("api", "api")
    else:
        wanted = api_port or state.ports.get("api", _DEFAULT_API_PORT)
        ports["api"] = exact_port("api", wanted, "Choose another with --port N, or any with --port 0.")

    processes = SERVERS if options.kafka else ("mongod",)
    variables = inherited | _addresses(ports, options.kafka)
    if asked.jwt_secret is None:
        variables["WAKELINE_JWT_SECRET"] = state.jwt_secret
    if asked.encryption_key is None:
        variables["WAKELINE_ENCRYPTION_KEY"] = state.encryption_key
    if asked.aws_keys is None:
        variables["WAKELINE_AWS_KEYS"] = state.aws_keys
    variables |= {
        "WAKELINE_MONGO_DB": asked.mongo_db,
        "WAKELINE_KAFKA_TOPICS": ",".join(asked.kafka_topics),
        "WAKELINE_CHANGES_TOPIC": asked.changes_topic,
        "WAKELINE_KAFKA_GROUP": asked.kafka_group,
    }
    return Plan(processes if options.services_only else (*processes, *APPLICATIONS), ports, variables)


def _addresses(ports: dict[str, int], kafka: bool) -> dict[str, str]:
    return {
        "WAKELINE_MONGO_URL": mongo_url(ports["mongod"]),
        "WAKELINE_KAFKA_BOOTSTRAP": f"{LOOPBACK}:{ports['kafka']}" if kafka else "",
        "WAKELINE_KAFKA_SECURITY_PROTOCOL": "PLAINTEXT",
        "WAKELINE_HOST": LOOPBACK,
        "WAKELINE_PORT": str(ports["api"]),
        "WAKELINE_URL": f"http://{LOOPBACK}:{ports['api']}",
        # So that a further worker can join without a clash.
        "WAKELINE_WORKER_PORT": "0",
    }
