"""For commands that work on the database itself, and so need no API."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from wakeline.logs import configure_logs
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
