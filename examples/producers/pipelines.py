"""Running the example pipelines, set up as docs/producers.md says."""

import json
import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from examples.producers.installs import EXAMPLES, programs_of, spark_jars
from wakeline_schemas.errors import WakelineError
from wakeline_schemas.limits import MIB
from wakeline_tools.stack.files import write_private
from wakeline_tools.stack.java import java_program
from wakeline_tools.stack.ports import LOOPBACK
from wakeline_tools.terminal import announce

_MESSAGE_BYTES = 40 * MIB
_SERIALIZER = "org.apache.kafka.common.serialization.StringSerializer"
# The user's own settings for these tools could send the examples' data to a real deployment.
_NOT_INHERITED = (
    "AIRFLOW",
    "DBT_",
    "HADOOP_",
    "HIVE_",
    "OPENLINEAGE",
    "PG",
    "PYSPARK_",
    "SPARK_",
    "WAKELINE_",
)

Transport = dict[str, Any]


def kafka_transport(bootstrap: str, topic: str) -> Transport:
    config = {"bootstrap.servers": bootstrap, "acks": "all", "message.max.bytes": _MESSAGE_BYTES}
    return {"type": "kafka", "topic": topic, "config": config}


def http_transport(url: str, token: str) -> Transport:
    return {"type": "http", "url": url, "timeout": 30, "auth": {"type": "api_key", "apiKey": token}}


class Pipelines:
    """Each tool works in its own copy of its example, under `folder`."""

    def __init__(self, folder: Path, postgres_port: int, transport: Transport) -> None:
        self._folder = folder
        self._postgres_port = postgres_port
        self._transport = transport

    def spark(self, day: str, *, fail: bool = False) -> None:
        settings = {
            "spark.master": "local[1]",
            "spark.ui.enabled": "false",
            "spark.driver.host": LOOPBACK,
            "spark.driver.extraClassPath": os.pathsep.join(map(str, spark_jars())),
            "spark.extraListeners": "io.openlineage.spark.agent.OpenLineageSparkListener",
            "spark.openlineage.namespace": "spark",
        } | {f"spark.openlineage.transport.{key}": value for key, value in self._java_transport().items()}
        lines = "".join(f"{key}={value}\n" for key, value in settings.items())
        write_private(self._folder_of("spark") / "spark.conf", lines)
        command = ["spark-submit", "--properties-file", "spark.conf", "price_trips.py", day]
        variables = {"JAVA_HOME": str(java_program().resolve().parents[1]), "SPARK_LOCAL_IP": LOOPBACK}
        if fail:
            self._run("spark", [*command, "--fail"], variables, failure="fare over the limit")
        else:
            self._run("spark", command, variables)

    def dbt(self, *, fail: bool = False, structured_logs: bool = False) -> None:
        # JSON is YAML too.
        write_private(self._folder_of("dbt") / "openlineage.yml", json.dumps({"transport": self._transport}))
        command = ["dbt-ol", *(["--consume-structured-logs"] if structured_logs else []), "build"]
        variables = {"OPENLINEAGE_CONFIG": "openlineage.yml", "OPENLINEAGE_NAMESPACE": "dbt"}
        if fail:
            self._run("dbt", [*command, "--vars", "{fail: true}"], variables, failure="configured to fail")
        else:
            self._run("dbt", command, variables)

    def dbt_trial(self, *, drop_phone: bool = False) -> Path:
        """Builds into the schema `ci`. The events go to the file that is returned, and not to wakeline."""
        events = self._folder_of("dbt") / "trial.jsonl"
        events.unlink(missing_ok=True)
        variables = {
            "OPENLINEAGE_NAMESPACE": "dbt",
            "OPENLINEAGE_CONFIG": "openlineage-ci.yml",
        }
        change = ["--vars", "{drop_phone: true}"] if drop_phone else []
        self._run("dbt", ["dbt-ol", "build", "--target", "ci", *change], variables)
        return events

    def dbt_catalog(self) -> None:
        self._run("dbt", ["dbt", "docs", "generate"], {})

    def airflow(self, *, fail: bool = False) -> None:
        home = self._folder_of("airflow")
        variables = {
            "AIRFLOW_HOME": str(home),
            "AIRFLOW_CONN_BIKES": f"postgres://bikes@{LOOPBACK}:{self._postgres_port}/bikes",
            "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
            "AIRFLOW__OPENLINEAGE__NAMESPACE": "airflow",
            "AIRFLOW__OPENLINEAGE__TRANSPORT": json.dumps(self._transport),
            # After the default 10 seconds the provider drops an event, which a busy machine can reach.
            "AIRFLOW__OPENLINEAGE__EXECUTION_TIMEOUT": "120",
        }
        if not (home / "airflow.db").exists():
            self._run("airflow", ["airflow", "db", "migrate"], variables)
        command = ["airflow", "dags", "test", "bike_reports", "--conf", json.dumps({"fail": fail})]
        self._run("airflow", command, variables, failure="division by zero" if fail else None)

    def _java_transport(self) -> dict[str, object]:
        transport = self._transport
        if transport["type"] == "http":
            auth = {f"auth.{key}": value for key, value in transport["auth"].items()}
            return {"type": "http", "url": transport["url"], "timeoutInMillis": 30_000} | auth
        return {
            "type": "kafka",
            "topicName": transport["topic"],
            "properties.bootstrap.servers": transport["config"]["bootstrap.servers"],
            "properties.acks": "all",
            "properties.max.request.size": _MESSAGE_BYTES,
            "properties.buffer.memory": 64 * MIB,
            "properties.key.serializer": _SERIALIZER,
            "properties.value.serializer": _SERIALIZER,
        }

    def _folder_of(self, tool: str) -> Path:
        folder = self._folder / tool
        if not folder.exists():
            shutil.copytree(EXAMPLES / tool, folder)
        return folder

    def _run(
        self, tool: str, command: Sequence[str], variables: Mapping[str, str], failure: str | None = None
    ) -> None:
        """With `failure`, the command must fail and print those words."""
        announce(f"Running {' '.join(command)}")
        environment = {
            name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)
        }
        environment |= {
            "PATH": f"{programs_of(tool)}{os.pathsep}{os.environ['PATH']}",
            "PGPORT": str(self._postgres_port),
            "DO_NOT_TRACK": "1",
            "no_proxy": LOOPBACK,
            **variables,
        }
        folder = self._folder_of(tool)
        log_file = folder / f"command-{len(list(folder.glob('command-*.log'))) + 1}.log"
        with log_file.open("wb") as log:
            code = subprocess.run(
                command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            ).returncode
        if failure is None and code != 0:
            raise WakelineError(f"{command[0]} exited with {code}. See {log_file}.")
        if failure is not None and (code == 0 or failure not in log_file.read_text(errors="replace")):
            raise WakelineError(f"{command[0]} should have failed with {failure!r}. See {log_file}.")
