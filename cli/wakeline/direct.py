"""For commands that work on the database itself, and so need no API."""

import getpass
import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from wakeline.logs import configure_logs
from wakeline_schemas.audit import Details
from wakeline_schemas.errors import WakelineError
from wakeline_service.backend import Backend
from wakeline_store.mongo.connection import DatabaseError, describe
from wakeline_tools.environment import load_settings


@asynccontextmanager
async def open_backend() -> AsyncIterator[Backend]:
    async with unopened_backend() as backend:
        await backend.open()
        yield backend


@asynccontextmanager
async def unopened_backend() -> AsyncIterator[Backend]:
    configure_logs("warning")
    backend = Backend(load_settings())
    try:
        yield backend
    except DatabaseError as error:
        raise WakelineError(describe(error)) from None
    finally:
        backend.store.close()


@asynccontextmanager
async def audited(backend: Backend, command: str, details: Details) -> AsyncIterator[None]:
    """The block may add to `details`. If it fails, the outcome stays unknown, since a part may be done."""
    await backend.store.meta.refuse_newer_format()
    audit = backend.store.audit
    entry = await audit.begin(
        f"{_user()}@{socket.gethostname()}", "database", f"wakeline {command}", None, details
    )
    yield
    await audit.end(entry, "succeeded", None, None, details)


def _user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return str(os.getuid())
