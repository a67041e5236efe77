"""Bringing a stack up and down."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from wakeline_api.tokens import issue_token
from wakeline_schemas.errors import WakelineError
from wakeline_schemas.settings import Settings
from wakeline_tools.progress import progress_bar
from wakeline_tools.stack.files import locked, write_private
from wakeline_tools.stack.health import answers_ok
from wakeline_tools.stack.kafka import start_kafka
from wakeline_tools.stack.mongodb import form_replica_set, start_mongod
from wakeline_tools.stack.plan import APPLICATIONS, SERVERS, Options, Plan, make_plan
from wakeline_tools.stack.ports import is_listening
from wakeline_tools.stack.processes import Daemon
from wakeline_tools.stack.signals import uninterrupted
from wakeline_tools.stack.state import State
from wakeline_tools.stack.topics import ensure_topics
from wakeline_tools.stack.variables import export_lines, process_environment, settings_from
from wakeline_tools.terminal import announce

# The worker goes first, to finish its batch while the servers are still there.
_STOP_ORDER = ("worker", "api", "kafka", "mongod")
_TOKEN_TTL_SECONDS = 365 * 24 * 3600


class Stack:
    def __init__(self, directory: Path) -> None:
        self.directory = directory.absolute()
        self.env_file = self.directory / "env"
        self._daemons = {name: Daemon(self.directory, name) for name in _STOP_ORDER}

    def up(self, options: Options) -> Settings:
        """Starts whatever is not running, and returns once all is ready. A failure stops what it started."""
        with self._exclusive():
            state = State.load(self.directory)
            plan = make_plan(self.directory, state, options)
            settings = settings_from(plan.variables)
            token = issue_token(settings, ("read", "write", "admin"), _TOKEN_TTL_SECONDS, "local")
            self._stop_misfits(plan, state)
            missing = [name for name in plan.processes if not self._daemons[name].is_running()]
            state.ports = plan.ports
            state.save(self.directory)
            variables = plan.variables | {"WAKELINE_TOKEN": token}
            write_private(self.env_file, export_lines(variables))
            try:
                self._start_servers(plan, missing, settings)
                fingerprints = {name: plan.fingerprint(name) for name in APPLICATIONS}
                if state.started_with not in ({}, fingerprints):  # perhaps by an older version
                    self._migrate(plan)
                state.started_with = fingerprints
                state.save(self.directory)
                self._start_applications(plan, missing)
            except BaseException:
                self._stop(*missing)
                raise
        return settings_from(variables)

    def down(self) -> bool:
        """Tells whether anything was running."""
        if not any(daemon.pid_file.exists() for daemon in self._daemons.values()):
            return False
        with self._exclusive():
            return self._stop(*_STOP_ORDER)

    def watch(self) -> None:
        """Reports processes that die, and returns when `wakeline down` has stopped the stack."""
        running = self._running()
        while running:
            time.sleep(1)
            if (now := self._running()) != running:
                with self._exclusive():  # Lets an `up` or a `down` in another terminal finish.
                    now = self._running()
                    died = [name for name in running - now if self._daemons[name].pid_file.exists()]
                for name in died:
                    daemon = self._daemons[name]
                    cause = f" ({lack})" if (lack := daemon.lack_of_space()) else ""
                    announce(f"{name} has ended{cause}; see {daemon.log_file}. `wakeline up` restarts it.")
                if died and not now:
                    raise WakelineError(
                        f"Every process of the stack has ended. See the logs in {self.directory}."
                    )
                running = now

    def _running(self) -> set[str]:
        return {name for name, daemon in self._daemons.items() if daemon.is_running()}

    @contextmanager
    def _exclusive(self) -> Iterator[None]:
        try:
            # Private, as it holds the data of a database that asks for no password.
            self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            with locked(self.directory / "lock"):
                yield
        except OSError as error:
            raise WakelineError(
                f"Cannot use {error.filename or self.directory}: {error.strerror}. Mend that or change --dir."
            ) from error

    def _stop_misfits(self, plan: Plan, state: State) -> None:
        unwanted = [name for name in _STOP_ORDER if name not in plan.processes]
        outdated = [name for name in APPLICATIONS if state.started_with.get(name) != plan.fingerprint(name)]
        self._stop(*unwanted, *outdated)

    def _start_servers(self, plan: Plan, missing: list[str], settings: Settings) -> None:
        ports = plan.ports
        if "mongod" in missing:
            start_mongod(self.directory, ports["mongod"])
        if "kafka" in missing:
            start_kafka(self.directory, ports["kafka"], ports["controller"])
        with progress_bar(f"Waiting for {' and '.join(name for name in SERVERS if name in plan.processes)}"):
            form_replica_set(self._daemons["mongod"], [ports["mongod"]])
            if "kafka" in plan.processes:
                self._daemons["kafka"].wait_until(
                    lambda: (
                        is_listening(ports["kafka"])
                        and ensure_topics(settings.kafka_bootstrap, settings.all_topics)
                    )
                )

    def _migrate(self, plan: Plan) -> None:
        """The applications would do it, but get only so long to be ready. If it fails they tell why."""
        with progress_bar("Bringing the database up to date"):
            command = [sys.executable, "-m", "wakeline", "migrate"]
            subprocess.run(command, env=process_environment(plan.variables), capture_output=True, check=False)

    def _start_applications(self, plan: Plan, missing: list[str]) -> None:
        wanted = [name for name in APPLICATIONS if name in plan.processes]
        for name in wanted:
            if name in missing:
                environment = process_environment(plan.variables_of(name))
                self._daemons[name].start([sys.executable, "-m", "wakeline", name], environment)
        for name in wanted:
            with progress_bar(f"Waiting for the {name}"):
                self._daemons[name].wait_until(partial(answers_ok, plan.ports[name], "/readyz"))

    def _stop(self, *names: str) -> bool:
        with uninterrupted():
            were_running = [self._daemons[name].stop() for name in _STOP_ORDER if name in names]
        return any(were_running)
