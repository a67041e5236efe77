"""Driving `wakeline up` and `down` as a user does."""

import os
import signal
import subprocess
from pathlib import Path

import psutil

from tests.support.launching import WAKELINE
from tests.support.waiting import eventually
from wakeline_tools.environment import read_env_file
from wakeline_tools.stack.lifecycle import Stack


class LocalStack:
    def __init__(self, directory: Path) -> None:
        self.directory = directory

    def __enter__(self) -> "LocalStack":
        return self

    def __exit__(self, *_: object) -> None:
        for log in self.directory.glob("*.log"):
            print(f"----- {log} -----\n{log.read_text(errors='replace')[-3000:]}")
        Stack(self.directory).down()

    @property
    def env(self) -> dict[str, str]:
        return read_env_file(self.directory / "env")

    def command(self, *args: str) -> list[str]:
        return [*WAKELINE, *args, "--dir", str(self.directory)]

    def run(self, *args: str, **variables: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(self.command(*args), env=os.environ | variables, capture_output=True, text=True)

    def up(self, *flags: str, **variables: str) -> str:
        result = self.run("up", "--detach", "--port", "0", *flags, **variables)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def pids(self) -> dict[str, int]:
        return {path.stem: int(path.read_text()) for path in self.directory.glob("*.pid")}

    def kill(self, name: str) -> None:
        pid = self.pids()[name]
        os.kill(pid, signal.SIGKILL)
        eventually(lambda: not is_alive(pid))


def is_alive(pid: int) -> bool:
    try:
        process = psutil.Process(pid)
        return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
    except psutil.NoSuchProcess:
        return False


def only_line(result: subprocess.CompletedProcess[str]) -> str:
    """What a command that failed as expected said."""
    assert result.returncode == 1, result.stderr
    assert len(result.stderr.splitlines()) == 1, result.stderr
    return result.stderr
