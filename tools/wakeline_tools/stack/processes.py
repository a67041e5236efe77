"""Background processes that outlive their starter, each with a pid file and a log."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
from tenacity import Retrying, retry_if_not_result, stop_after_delay, wait_fixed

from wakeline_schemas.errors import WakelineError
from wakeline_schemas.limits import MIB

START_TIMEOUT_SECONDS = 180
STOP_TIMEOUT_SECONDS = 45
_POLL_SECONDS = 0.1
_COMPLAINT = re.compile(r'"s":"[EF]"|ERROR|Exception|Error')
_NO_SPACE = re.compile("No space left on device|Disk quota exceeded")
_LEAST_FREE_BYTES = 100 * MIB  # one file of MongoDB's journal


@dataclass(frozen=True)
class Daemon:
    """The process behind `directory/name.pid`, whether or not it runs."""

    directory: Path
    name: str

    @property
    def pid_file(self) -> Path:
        return self.directory / f"{self.name}.pid"

    @property
    def log_file(self) -> Path:
        return self.directory / f"{self.name}.log"

    def start(self, command: Sequence[str | Path], environment: Mapping[str, str] | None = None) -> None:
        self.directory.mkdir(parents=True, exist_ok=True)
        if self.log_file.exists():
            self.log_file.replace(self.directory / f"{self.name}.previous.log")
        self.pid_file.unlink(missing_ok=True)
        with self.log_file.open("ab") as log, self.pid_file.open("w") as pid_file:
            child = subprocess.Popen(
                command,
                cwd=self.directory,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                # The child holds its pid file open for life, which no heir to its pid does.
                pass_fds=[pid_file.fileno()],
                start_new_session=True,
            )
            pid_file.write(f"{child.pid}\n")

    def process(self) -> psutil.Process | None:
        """None when it has ended, even if its pid is in use again."""
        with suppress(OSError, ValueError, OverflowError, psutil.Error):
            process = psutil.Process(int(self.pid_file.read_text()))
            if str(self.pid_file.resolve()) in (file.path for file in process.open_files()):
                return process
        return None

    def is_running(self) -> bool:
        return self.process() is not None

    def wait_until(
        self, is_ready: Callable[[], bool], timeout_seconds: float = START_TIMEOUT_SECONDS
    ) -> None:
        def check() -> bool:
            if self.is_running():
                return is_ready()
            cause = self.lack_of_space() or self._last_words()
            raise WakelineError(f"{self.name} ended while starting ({cause}). See {self.log_file}.")

        if not _comes_true(check, timeout_seconds):
            cause = f" ({lack})" if (lack := self.lack_of_space()) else ""
            raise WakelineError(
                f"{self.name} is not ready after {timeout_seconds} s{cause}. See {self.log_file}."
            )

    def lack_of_space(self) -> str | None:
        """Words for a full disk, if it met one. Its log is on that disk, and so may not say it."""
        with suppress(OSError):
            if shutil.disk_usage(self.directory).free < _LEAST_FREE_BYTES or any(
                map(_NO_SPACE.search, _complaints(self._last_lines()))
            ):
                return f"the disk that holds {self.directory} is full; free some space"
        return None

    def stop(self, timeout_seconds: float = STOP_TIMEOUT_SECONDS) -> bool:
        """SIGTERM, then SIGKILL after the timeout. Tells whether it was running."""
        process = self.process()
        if process is not None:
            with suppress(psutil.NoSuchProcess):
                process.terminate()
                process.resume()  # A suspended process would never see the SIGTERM.
                if not _comes_true(lambda: _has_ended(process), timeout_seconds):
                    process.kill()
                    _comes_true(lambda: _has_ended(process), timeout_seconds)
        self.pid_file.unlink(missing_ok=True)
        return process is not None

    def _last_lines(self) -> list[str]:
        return [line for line in self.log_file.read_text(errors="replace").splitlines() if line.strip()][
            -200:
        ]

    def _last_words(self) -> str:
        lines = self._last_lines()
        last = (_complaints(lines) or lines or ["it logged nothing"])[-1]
        with suppress(ValueError, KeyError, TypeError):  # mongod logs JSON, with the cause here.
            last = str(json.loads(last)["attr"]["error"])
        return " ".join(last.split())[-300:]


def version_of(command: Sequence[str], pattern: str) -> str | None:
    """The first group of `pattern` in what the command prints."""
    try:
        answer = subprocess.run(command, capture_output=True, text=True, timeout=60)
    except (OSError, subprocess.TimeoutExpired):
        return None
    version = re.search(pattern, answer.stdout + answer.stderr)
    return version[1] if version else None


def _complaints(lines: list[str]) -> list[str]:
    return [line for line in lines if _COMPLAINT.search(line) and not line[0].isspace()]


def _comes_true(condition: Callable[[], bool], within_seconds: float) -> bool:
    return Retrying(
        retry=retry_if_not_result(bool),
        stop=stop_after_delay(within_seconds),
        wait=wait_fixed(_POLL_SECONDS),
        retry_error_callback=lambda _: False,
    )(condition)


def _has_ended(process: psutil.Process) -> bool:
    with suppress(ChildProcessError):
        os.waitpid(process.pid, os.WNOHANG)
    try:
        # In a container without an init, nobody collects an orphan, and it stays a zombie.
        return not process.is_running() or (
            process.status() == psutil.STATUS_ZOMBIE and process.num_threads() <= 1
        )
    except psutil.NoSuchProcess:
        return True
