"""Asks the API a question. The commands and the assistants' tools both do it here."""

from typing import Any
from urllib.parse import quote

from wakeline.client import NATIVE, ApiClient, Query
from wakeline.resolving import meant_asset
from wakeline_schemas.answers.check import Check
from wakeline_schemas.errors import WakelineError
from wakeline_schemas.records import Candidate, RunPage


async def ask(client: ApiClient, path: str, query: Query | None = None) -> Any:
    return await client.get(NATIVE + path, query)


async def ask_about(client: ApiClient, asset: Candidate, question: str, query: Query) -> Any:
    return await ask(client, f"/assets/{asset['id']}/{question}", query)


async def ask_runs(
    client: ApiClient, name: str | None, namespace: str | None, asset_type: str | None, query: Query
) -> RunPage:
    """All runs, or those of the job or dataset with this name."""
    if name is not None:
        query = {**query, "asset": (await meant_asset(client, name, namespace, asset_type))["id"]}
    elif asset_type is not None:
        raise WakelineError("A type says what a name is. Give the name too.")
    else:
        query = {**query, "jobNamespace": namespace}
    page: RunPage = await ask(client, "/runs", query)
    return page


async def ask_run(client: ApiClient, run_id: str, depth: int) -> Any:
    """A run, with the reply of `/runs/{id}/upstream` as its `upstream`."""
    if not run_id.strip("."):
        raise WakelineError("Give a run's id or its runId, as `wakeline runs list` shows them.")
    run = await ask(client, f"/runs/{quote(run_id, safe='', errors='replace')}")
    return run | {"upstream": await ask(client, f"/runs/{run['id']}/upstream", {"depth": depth})}


async def ask_check(client: ApiClient, trial: object) -> Check:
    check: Check = await client.post(f"{NATIVE}/check", trial, repeatable=True)
    return check
