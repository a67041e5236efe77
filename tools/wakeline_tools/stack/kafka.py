"""Finding and running Apache Kafka: one KRaft node that is both broker and controller."""

import base64
import hashlib
import shutil
import subprocess
import uuid
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path

from wakeline_schemas.errors import WakelineError
from wakeline_schemas.limits import MAX_RECORD_BYTES, MIB
from wakeline_tools.stack.cache import cached
from wakeline_tools.stack.files import write_private
from wakeline_tools.stack.java import fetch_jars, java_program
from wakeline_tools.stack.ports import LOOPBACK
from wakeline_tools.stack.processes import Daemon
from wakeline_tools.terminal import announce

_JVM_OPTIONS = (
    "-Xms128m",
    "-Xmx768m",
    "-XX:+ExitOnOutOfMemoryError",
    "-Djava.awt.headless=true",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd'T'HH:mm:ss.SSSZ",
)


def kafka_command(main_class: str, jvm_options: Sequence[str] = ()) -> list[str]:
    """The start of a command line that runs one of Kafka's classes. Downloads what is missing."""
    return [str(java_program()), *_JVM_OPTIONS, *jvm_options, "-cp", str(_jars() / "*"), main_class]


def start_kafka(
    directory: Path,
    port: int,
    controller_port: int,
    *,
    name: str = "kafka",
    properties: Mapping[str, str] | None = None,
    format_options: Sequence[str] = (),
    jvm_options: Sequence[str] = (),
) -> Daemon:
    """Starts a broker with its data in `directory/name`. It is ready once `port` listens.

    `properties` override ours; `format_options`, such as `--add-scram`, apply when the data is first made.
    """
    command = kafka_command("kafka.Kafka", jvm_options)
    directory.mkdir(parents=True, exist_ok=True)
    config = f"{name}.properties"
    merged = _properties(name, port, controller_port) | dict(properties or {})
    write_private(directory / config, "".join(f"{key}={_escaped(value)}\n" for key, value in merged.items()))
    daemon = Daemon(directory, name)
    _format_once(daemon, config, format_options)
    daemon.start([*command, config])
    return daemon


def _properties(name: str, port: int, controller_port: int) -> dict[str, str]:
    return {
        "process.roles": "broker,controller",
        "node.id": "1",
        "controller.quorum.voters": f"1@{LOOPBACK}:{controller_port}",
        "controller.listener.names": "CONTROLLER",
        "inter.broker.listener.name": "CLIENT",
        "listeners": f"CLIENT://{LOOPBACK}:{port},CONTROLLER://{LOOPBACK}:{controller_port}",
        "advertised.listeners": f"CLIENT://{LOOPBACK}:{port}",
        "listener.security.protocol.map": "CLIENT:PLAINTEXT,CONTROLLER:PLAINTEXT",
        # Relative, because Kafka would split an absolute path at any comma in it.
        "log.dirs": name,
        # A record of the largest size still needs room for its batch's header.
        "message.max.bytes": str(MAX_RECORD_BYTES + MIB),
        "replica.fetch.max.bytes": str(MAX_RECORD_BYTES + MIB),
        "auto.create.topics.enable": "false",
        "group.initial.rebalance.delay.ms": "0",
        "offsets.topic.num.partitions": "1",
        "offsets.topic.replication.factor": "1",
        "transaction.state.log.num.partitions": "1",
        "transaction.state.log.replication.factor": "1",
        "transaction.state.log.min.isr": "1",
        "share.coordinator.state.topic.num.partitions": "1",
        "share.coordinator.state.topic.replication.factor": "1",
        "share.coordinator.state.topic.min.isr": "1",
        "log.cleaner.dedupe.buffer.size": str(8 * MIB),
    }


def _escaped(value: str) -> str:
    """Java reads a properties file as Latin-1 with backslash escapes."""
    units = value.encode("utf-16-be")
    codes = (int.from_bytes(units[at : at + 2]) for at in range(0, len(units), 2))
    return "".join(
        chr(code) if 32 <= code < 127 and chr(code) != "\\" else f"\\u{code:04x}" for code in codes
    )


def _format_once(daemon: Daemon, config: str, options: Sequence[str]) -> None:
    data = daemon.directory / daemon.name
    if (data / "meta.properties").exists():
        return
    if not any(data.glob("*/*.log")):  # What an interrupted format left; never records.
        shutil.rmtree(data, ignore_errors=True)
    cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
    tool = kafka_command("kafka.tools.StorageTool", ["-XX:TieredStopAtLevel=1"])
    command = [*tool, "format", f"--cluster-id={cluster_id}", "--config", config, *options]
    with daemon.log_file.open("wb") as log:
        formatting = subprocess.run(command, cwd=daemon.directory, stdout=log, stderr=log)
    if formatting.returncode != 0:
        raise WakelineError(f"Kafka cannot format {data}. See {daemon.log_file}, or use --no-kafka.")


def _jars() -> Path:
    pom = files(__package__).joinpath("pom.xml").read_bytes()

    def download(folder: Path) -> None:
        announce(f"Downloading Apache Kafka into {folder} (first run only)")
        (folder / "pom.xml").write_bytes(pom)
        fetch_jars(folder)

    return cached(f"kafka-{hashlib.sha256(pom).hexdigest()[:12]}", download) / "libs"
