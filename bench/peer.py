"""Data.Rentgen, in an environment of its own, on PostgreSQL."""

import os
import secrets
import shutil
import subprocess
import tempfile
import time
from datetime import timedelta
from pathlib import Path

import requests

from bench.harness import Contender, Servers
from bench.targets import SkippedError
from bench.workload import Workload
from wakeline_schemas.limits import MIB
from wakeline_tools.stack.cache import cached
from wakeline_tools.stack.conda import conda_prefix
from wakeline_tools.stack.ports import LOOPBACK, free_port, is_listening

PACKAGE = "data-rentgen[server,consumer,postgres]==0.7.2"

_FINISHED = "SELECT count(*) FROM operation WHERE ended_at IS NOT NULL"
_POLL_SECONDS = 0.5


def _install() -> tuple[Path, Path]:
    """The folders with the peer's Python and with PostgreSQL's programs."""
    if not shutil.which("pg_config"):
        raise SkippedError("it needs PostgreSQL's server programs, and their pg_config on PATH")
    programs = Path(subprocess.check_output(["pg_config", "--bindir"], text=True).strip())

    def install(folder: Path) -> None:
        python = conda_prefix("python-3.12", ["python=3.12"], "Check the network.") / "bin" / "python"
        subprocess.run([python, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin" / "pip", "install", "--quiet", PACKAGE], check=True)

    return cached("bench-peer", install) / "bin", programs


class Peer(Contender):
    def __init__(self, servers: Servers, workload: Workload, batch_mib: int) -> None:
        super().__init__(servers)
        try:
            self._set_up(servers, workload, batch_mib)
        except BaseException:
            self.close()  # no `with` has begun yet that would stop PostgreSQL
            raise

    def _set_up(self, servers: Servers, workload: Workload, batch_mib: int) -> None:
        python, self._programs = _install()
        self._python = str(python / "python")
        self._database_port, self._api_port = free_port(), free_port()
        self._start_postgres()
        self.create_topic(f"{self.name}-malformed")
        settings = {
            "DATABASE__URL": f"postgresql+asyncpg://postgres:unused@{LOOPBACK}:{self._database_port}/postgres",
            "KAFKA__BOOTSTRAP_SERVERS": f'["{servers.kafka_bootstrap}"]',
            "CONSUMER__TOPICS_LIST": f'["{self.name}"]',
            "CONSUMER__GROUP_ID": self.name,
            "CONSUMER__AUTO_OFFSET_RESET": "earliest",
            "CONSUMER__ISOLATION_LEVEL": "read_committed",
            "CONSUMER__MAX_PARTITION_FETCH_BYTES": str(batch_mib * MIB),
            "CONSUMER__FETCH_MAX_BYTES": str(8 * batch_mib * MIB),
            "CONSUMER__SESSION_TIMEOUT_MS": "120000",  # a large batch blocks its heartbeats
            "PRODUCER__MALFORMED_TOPIC": f"{self.name}-malformed",
            "AUTH__ACCESS_TOKEN__SECRET_KEY": secrets.token_hex(32),
            "SERVER__STATIC_FILES__ENABLED": "false",
            "AUTH__PERSONAL_TOKENS__ENABLED": "false",
        }
        self._variables = {f"DATA_RENTGEN__{name}": value for name, value in settings.items()}
        self._run("data_rentgen.db.migrations", "upgrade", "head")
        self._run(
            "data_rentgen.db.scripts.create_partitions",
            "--start",
            f"{workload.start - timedelta(1):%Y-%m-01}",
        )
        command = [
            self._python,
            "-m",
            "data_rentgen.consumer",
            "--host",
            LOOPBACK,
            "--port",
            str(free_port()),
        ]
        self.consumer = self.start("consumer", command, self._variables)
        self.http = self.enter_context(requests.Session())
        self.url = f"http://{LOOPBACK}:{self._api_port}/v1"

    def has_stored_all(self) -> bool:
        """It calls a run of a task, model or SQL job an operation."""
        time.sleep(_POLL_SECONDS)
        return int(self.sql(_FINISHED)) >= self.sent // 2

    def check(self) -> None:
        if (finished := int(self.sql(_FINISHED))) != self.sent // 2:
            raise AssertionError(f"{self.sent // 2} runs were sent, but the peer has {finished} that ended.")

    def disk_bytes(self) -> int:
        return int(self.sql("SELECT pg_database_size('postgres')"))

    def start_api(self) -> None:
        self.sql("ANALYZE")
        command = [
            self._python,
            "-m",
            "data_rentgen.server",
            "--host",
            LOOPBACK,
            "--port",
            str(self._api_port),
        ]
        self.start("api", [*command, "--no-access-log"], self._variables).wait_until(
            lambda: is_listening(self._api_port)
        )
        self.http.trust_env = False
        reply = self.http.post(f"{self.url}/auth/token", data={"username": "bench", "password": "bench"})
        self.http.headers["Authorization"] = f"Bearer {reply.json()['access_token']}"

    def sql(self, query: str) -> str:
        command = [self._programs / "psql", "-h", LOOPBACK, "-p", str(self._database_port), "-U", "postgres"]
        return subprocess.run(
            [*command, "-Atc", query], check=True, capture_output=True, text=True
        ).stdout.strip()

    def _start_postgres(self) -> None:
        data = Path(tempfile.mkdtemp(prefix="wakeline-bench-postgres-"))
        self.callback(shutil.rmtree, data)
        wrap = []
        if os.geteuid() == 0:  # PostgreSQL must not run as root
            shutil.chown(data, "nobody")
            wrap = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"]
        subprocess.run(
            [*wrap, self._programs / "initdb", "-D", data, "-U", "postgres", "-E", "UTF8", "--locale=C"],
            cwd=data,
            check=True,
            capture_output=True,
        )
        options = [f"--listen_addresses={LOOPBACK}", "--unix_socket_directories=", "--shared_buffers=1GB"]
        command = [
            *wrap,
            str(self._programs / "postgres"),
            "-D",
            str(data),
            "-p",
            str(self._database_port),
            *options,
        ]
        self.database_process = self.start("postgres", command, {})
        ready = [self._programs / "pg_isready", "-q", "-h", LOOPBACK, "-p", str(self._database_port)]
        self.database_process.wait_until(lambda: subprocess.run(ready).returncode == 0)

    def _run(self, *module: str) -> None:
        subprocess.run(
            [self._python, "-m", *module], env=os.environ | self._variables, check=True, capture_output=True
        )
