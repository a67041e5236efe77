"""Two ways to run `wakeline` without paying a second and a half for its imports each time."""

import io
import logging
import multiprocessing.connection
import os
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, chdir, contextmanager, suppress
from functools import partial
from pathlib import Path
from unittest.mock import patch

import structlog

from wakeline.main import main

WAKELINE = (sys.executable, "-m", "wakeline")

_FORKS = multiprocessing.get_context("forkserver")
# Each child imports the main module again, which is pytest's. A name that has moved costs only time.
_FORKS.set_forkserver_preload(
    [__name__, "pytest", "wakeline.serving", "wakeline_api.service", "wakeline_worker.process"]
)


class Forked:
    """A real process with `Popen`'s methods, forked from one that has only imported wakeline."""

    def __init__(self, args: Sequence[str], cwd: Path, env: Mapping[str, str], log_file: Path) -> None:
        self._command = [*WAKELINE, *args]
        sys.audit("subprocess.Popen", sys.executable, self._command, cwd, env)
        self._process = _FORKS.Process(target=_run_forked, args=(args, cwd, env, log_file), daemon=True)
        self._process.start()
        self.pid = self._process.pid
        self._reading = threading.Lock()  # the exit code can be read only once

    def poll(self) -> int | None:
        with self._reading:
            return self._process.exitcode

    returncode = property(poll)

    def wait(self, timeout: float | None = None) -> int:
        if self.poll() is None:
            multiprocessing.connection.wait([self._process.sentinel], timeout)
        if (code := self.poll()) is None:
            raise subprocess.TimeoutExpired(self._command, timeout)
        return code

    def send_signal(self, number: int) -> None:
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self) -> None:
        self.send_signal(signal.SIGTERM)

    def kill(self) -> None:
        self.send_signal(signal.SIGKILL)


def _run_forked(args: Sequence[str], cwd: Path, env: Mapping[str, str], log_file: Path) -> None:
    with log_file.open("ab") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = ["wakeline", *args]
    main()


def run_in_process(
    *args: object, cwd: Path | str = ".", env: Mapping[str, str] | None = None, input: str = ""
) -> subprocess.CompletedProcess[str]:
    """Calls the command's entry point. It borrows the process's globals, so run one at a time."""
    argv = ["wakeline", *map(str, args)]
    stdin, stdout, stderr = (
        io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", write_through=True) for text in (input, "", "")
    )
    with (
        chdir(cwd),
        patch.dict(os.environ, dict(os.environ if env is None else env), clear=True),
        # Typer replaces the excepthook.
        patch.multiple(sys, argv=argv, stdin=stdin, stdout=stdout, stderr=stderr, excepthook=sys.excepthook),
        _as_descriptor_0(input),
        _logging_restored(),
    ):
        code, pool = 0, ThreadPoolExecutor(1)  # this thread may have an event loop already
        try:
            pool.submit(main).result()
        except SystemExit as ended:
            code = ended.code or 0
        finally:
            pool.shutdown(wait=False)
    printed = (stream.buffer.getvalue().decode() for stream in (stdout, stderr))
    return subprocess.CompletedProcess(argv, code, *printed)


@contextmanager
def _as_descriptor_0(text: str) -> Iterator[None]:
    with ExitStack() as cleanup:
        file = cleanup.enter_context(tempfile.TemporaryFile())
        file.write(text.encode())
        file.seek(0)
        earlier = os.dup(0)
        cleanup.callback(os.close, earlier)
        cleanup.callback(os.dup2, earlier, 0)
        os.dup2(file.fileno(), 0)
        yield


@contextmanager
def _logging_restored() -> Iterator[None]:
    """No logger may keep the command's standard error, or later tests would log into it."""
    configure, root = structlog.configure, logging.getLogger()

    def configure_uncached(**options: object) -> None:
        configure(**options | {"cache_logger_on_first_use": False})

    with ExitStack() as cleanup:
        cleanup.callback(partial(configure, **structlog.get_config()))
        cleanup.callback(root.setLevel, root.level)
        cleanup.callback(logging.captureWarnings, False)
        cleanup.enter_context(patch.object(root, "handlers", []))
        cleanup.enter_context(patch.object(structlog, "configure", configure_uncached))
        yield
