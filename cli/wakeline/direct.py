"""For commands that work on the database itself, and so need no API."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from wakeline.logs import configure_logs
from wakeline_schemas.errors import WakelineError
from wakeline_store.mongo.connection import DatabaseError, describe
from wakeline_store.store import Store
from wakeline_tools.environment import load_settings


@asynccontextmanager
async def open_store() -> AsyncIterator[Store]:
    async with unopened_store() as store:
        await store.open()
        yield store


@asynccontextmanager
async def unopened_store() -> AsyncIterator[Store]:
    configure_logs("warning")
    store = Store(load_settings())
    try:
        yield store
    except DatabaseError as error:
        raise WakelineError(describe(error)) from None
    finally:
        store.close()
