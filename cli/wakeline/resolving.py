"""From what a person calls an asset to the one asset that is meant."""

import asyncio
from typing import Any, cast
from urllib.parse import quote

from wakeline.client import NATIVE, ApiClient, ApiError
from wakeline.failing import AmbiguousName
from wakeline_schemas.errors import WakelineError
from wakeline_schemas.ids import parse_public_id
from wakeline_schemas.records import AssetName, AssetPage, AssetRecord, Candidate, Graph

_LISTED_CANDIDATES = 20
_LOOKUPS_AT_ONCE = 10


class UnknownName(WakelineError):
    pass


async def meant_asset(
    client: ApiClient, name: str, namespace: str | None, asset_type: str | None
) -> Candidate:
    """For a question: the asset that the API takes the name for, or else as `resolve_asset` finds it."""
    nearest: list[Candidate] = []
    # A path cannot hold an empty name or a dot segment.
    if name.strip("."):
        # `/assets/{id}` takes only an id. Health is the cheapest route that takes a name and gives the asset.
        path = f"{NATIVE}/assets/{quote(name, safe='', errors='replace')}/health"
        try:
            return cast(
                Candidate, (await client.get(path, {"namespace": namespace, "type": asset_type}))["asset"]
            )
        except ApiError as error:
            if error.status == 400 and (candidates := error.body.get("candidates")):
                ways = "an id, the whole name, --namespace or --type"
                message = f"'{name}' matches several assets. Choose with {ways}."
                raise AmbiguousName(message, candidates, len(candidates)) from None
            if error.status != 404:
                raise
            nearest = error.body.get("candidates", [])
    try:
        return await resolve_asset(client, name, namespace=namespace, asset_type=asset_type, merge=True)
    except UnknownName as error:
        if not nearest:
            raise
        names = ", ".join(f"{each['name']} ({each['type']} in {each['namespace']})" for each in nearest)
        raise UnknownName(f"{error} The nearest: {names}.") from None


async def resolve_asset(
    client: ApiClient,
    name: str,
    *,
    namespace: str | None = None,
    asset_type: str | None = None,
    merge: bool = False,
) -> AssetRecord:
    """`name` is an id, a whole name or a unique part of one.

    With `merge`, several names of the same data are one match.
    """
    if not name:
        raise WakelineError("The name is empty. Give an asset's id, its name or a part of its name.")
    if parse_public_id("asset", name) and (asset := await _with_id(client, name)):
        return asset
    for parameter in ("name", "q"):
        query: dict[str, Any] = {parameter: name, "namespace": namespace, "type": asset_type}
        page: AssetPage = await client.get(f"{NATIVE}/assets", query | {"limit": _LISTED_CANDIDATES})
        if len(page["assets"]) == 1 or (merge and await _is_the_same_data(client, page)):
            return page["assets"][0]
        if page["assets"]:
            ways = "the whole name, --namespace or --type" if parameter == "q" else "--namespace or --type"
            message = f"'{name}' matches {page['total']:,} assets. Choose with an id, {ways}."
            raise AmbiguousName(message, page["assets"], page["total"])
    place = "" if namespace is None else f" in the namespace '{namespace}'"
    raise UnknownName(
        f"No {asset_type or 'job or dataset'}{place} has '{name}' as its id or in its name. "
        "Try a shorter part of the name."
    )


async def assets_beyond_gaps(client: ApiClient, graphs: list[Graph]) -> dict[str, AssetRecord]:
    """A gap gives only the ids of its job and of its far end, which are no nodes of the trace."""
    wanted: set[str] = set()
    for graph in graphs:
        named = {
            each for gap in graph.get("gaps", []) for each in (gap["from"], gap["to"], gap["job"]) if each
        }
        wanted |= named - {node["id"] for node in graph["nodes"]}
    ids, found = sorted(wanted), []
    for first in range(0, len(ids), _LOOKUPS_AT_ONCE):
        found += await asyncio.gather(
            *(_with_id(client, each) for each in ids[first : first + _LOOKUPS_AT_ONCE])
        )
    return {asset["id"]: asset for asset in found if asset}


async def other_names(client: ApiClient, asset_id: str) -> list[AssetName]:
    """The other names of the same data."""
    graph: Graph = await client.get(f"{NATIVE}/graph", {"asset": asset_id, "depth": 0, "merge": "true"})
    for names in (node.get("names", []) for node in graph["nodes"]):
        if any(name["id"] == asset_id for name in names):
            return [name for name in names if name["id"] != asset_id]
    return []


async def _is_the_same_data(client: ApiClient, page: AssetPage) -> bool:
    assets = page["assets"]
    if page["total"] > len(assets) or {asset["type"] for asset in assets} != {"dataset"}:
        return False
    names = await other_names(client, assets[0]["id"])
    return {asset["id"] for asset in assets[1:]} <= {name["id"] for name in names}


async def _with_id(client: ApiClient, asset_id: str) -> AssetRecord | None:
    try:
        return cast(AssetRecord, await client.get(f"{NATIVE}/assets/{asset_id}"))
    except ApiError as error:
        if error.status != 404:
            raise
        return None
