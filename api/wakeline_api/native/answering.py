"""What the routes that answer a question share."""

from aiohttp import web

from wakeline_api.errors import ApiError, or_not_found
from wakeline_api.native.rendering import owner_records
from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.answers.common import AnswerAsset, NameFilter
from wakeline_schemas.ids import parse_public_id, public_id
from wakeline_schemas.problems import Problem
from wakeline_schemas.records import Candidate
from wakeline_service.answers.naming import assets_named, assets_near
from wakeline_store.graph.generation import Generation

_LISTED = 20
_IN_MESSAGE = 5


async def asked_asset(request: web.Request, generation: Generation, within: NameFilter) -> AssetState:
    """The summary of the asset in the path: an id, a name, or a name's last parts."""
    text = request.match_info["id"]
    if key := parse_public_id("asset", text):
        return or_not_found((await generation.assets.summaries([key])).get(key), "asset")
    found = await assets_named(generation, text, within)
    if len(found) == 1:
        return found[0]
    if found:
        problem = Problem("id", "fits several assets; give more of the name, a namespace, a type or an id")
        message = f"Several assets have this name: {_listing(found)}."
        raise ApiError(400, message, [problem], candidates=_candidates(found))
    near = await assets_near(generation, text)
    hint = f" The nearest: {_listing(near)}." if near else ""
    raise ApiError(404, f"No asset has this id or name.{hint}", candidates=_candidates(near))


def answer_asset(asset: AssetState) -> AnswerAsset:
    return {
        "id": public_id("asset", asset.key),
        "type": asset.type,
        "namespace": asset.namespace,
        "name": asset.name,
        "owners": owner_records(asset),
    }


def _candidates(assets: list[AssetState]) -> list[Candidate]:
    return [
        {
            "id": public_id("asset", each.key),
            "type": each.type,
            "namespace": each.namespace,
            "name": each.name,
        }
        for each in assets[:_LISTED]
    ]


def _listing(assets: list[AssetState]) -> str:
    named = ", ".join(f"{each.name} ({each.type} in {each.namespace})" for each in assets[:_IN_MESSAGE])
    return named + (" and others" if len(assets) > _IN_MESSAGE else "")
