"""Asks the API a question. The commands and the assistants' tools both do it here."""

from typing import Any
from urllib.parse import quote

from wakeline.answers.phrases import title
from wakeline.client import NATIVE, ApiClient, Query
from wakeline.output import counted
from wakeline.resolving import meant_asset, other_names
from wakeline_schemas.answers.check import Check
from wakeline_schemas.errors import WakelineError
from wakeline_schemas.records import Candidate

_MOST_NAMES = 20


async def ask(client: ApiClient, path: str, query: Query | None = None) -> Any:
    return await client.get(NATIVE + path, query)


async def ask_about(client: ApiClient, asset: Candidate, question: str, query: Query) -> Any:
    return await ask(client, f"/assets/{asset['id']}/{question}", query)


async def ask_runs(
    client: ApiClient, name: str | None, namespace: str | None, asset_type: str | None, query: Query
) -> Any:
    """A page of all runs, or of those of the job or dataset with this name, with `caveats`."""
    if name is None:
        if asset_type is not None:
            raise WakelineError("A type says what a name is. Give the name too.")
        return await ask(client, "/runs", {**query, "jobNamespace": namespace}) | {"caveats": []}
    asset = await meant_asset(client, name, namespace, asset_type)
    # `/runs` goes by the name that a run used, and Spark uses a table's path.
    names = [asset, *await other_names(client, asset["id"])]
    pages = [await ask(client, "/runs", {**query, "asset": each["id"]}) for each in names[:_MOST_NAMES]]
    used = [(each, page) for each, page in zip(names, pages, strict=False) if page["total"]]
    notes = [
        f"It is also {title(each)}, with {counted(page['total'], 'run')}. To see them, ask for {each['id']}."
        for each, page in used[1:]
    ]
    if len(names) > _MOST_NAMES:
        notes.append(f"It has {len(names):,} names, and only the runs of {_MOST_NAMES} were looked for.")
    caveats = [{"kind": "otherName", "message": note} for note in notes]
    return (used[0][1] if used else pages[0]) | {"caveats": caveats}


async def ask_run(client: ApiClient, run_id: str, depth: int) -> Any:
    """A run, with the reply of `/runs/{id}/upstream` as its `upstream`."""
    if not run_id.strip("."):
        raise WakelineError("Give a run's id or its runId, as `wakeline runs list` shows them.")
    run = await ask(client, f"/runs/{quote(run_id, safe='', errors='replace')}")
    return run | {"upstream": await ask(client, f"/runs/{run['id']}/upstream", {"depth": depth})}


async def ask_check(client: ApiClient, trial: object) -> Check:
    check: Check = await client.post(f"{NATIVE}/check", trial, repeatable=True)
    return check
