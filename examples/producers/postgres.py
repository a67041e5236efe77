"""A throwaway PostgreSQL that holds the examples' database."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from examples.producers.installs import EXAMPLES
from wakeline_schemas.errors import WakelineError
from wakeline_tools.stack.conda import conda_prefix
from wakeline_tools.stack.ports import LOOPBACK, free_port

# PostgreSQL refuses to run as root.
_ACCOUNT = "nobody" if os.geteuid() == 0 else None


@contextmanager
def running_postgres() -> Iterator[int]:
    """Gives its port."""
    programs, port = _programs(), free_port()
    with tempfile.TemporaryDirectory(prefix="wakeline-postgres-") as folder:
        if _ACCOUNT:
            shutil.chown(folder, _ACCOUNT)

        def run(program: str, *arguments: str, text: str = "") -> None:
            command = [programs / program, *arguments]
            done = subprocess.run(
                command, cwd=folder, user=_ACCOUNT, input=text, capture_output=True, text=True
            )
            if done.returncode != 0:
                raise WakelineError(f"{program} failed: {' '.join(done.stderr.split())}")

        server = f"-h {LOOPBACK} -p {port} -c unix_socket_directories= -c fsync=off"
        client = ("--host", LOOPBACK, "--port", str(port), "--username", "bikes")
        run("initdb", "--username=bikes", "--auth=trust", "--encoding=UTF8", "--no-locale", "-N", "data")
        run("pg_ctl", "start", "--pgdata=data", "--log=log", "--options", server)
        try:
            run("createdb", *client, "bikes")
            run("psql", *client, "-X", "--set=ON_ERROR_STOP=1", text=(EXAMPLES / "bikes.sql").read_text())
            yield port
        finally:
            run("pg_ctl", "stop", "--pgdata=data", "--mode=immediate")


def _programs() -> Path:
    # Debian keeps the server's programs off PATH.
    if initdb := shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    ):
        return Path(initdb).resolve().parent
    remedy = "Install PostgreSQL, and put its initdb on PATH."
    if _ACCOUNT:
        raise WakelineError(f"PostgreSQL cannot run as root, nor from root's cache. {remedy}")
    return conda_prefix("postgresql-17", ["postgresql=17"], remedy) / "bin"
