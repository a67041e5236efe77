"""What the routes that answer a question share."""

from aiohttp import web

from wakeline_api.errors import or_not_found
from wakeline_api.native.paths import key_in
from wakeline_api.native.rendering import owner_records
from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.answers.common import AnswerAsset
from wakeline_schemas.ids import public_id
from wakeline_store.graph.generation import Generation


async def asked_asset(request: web.Request, generation: Generation) -> AssetState:
    """The summary of the asset in the path."""
    key = key_in(request, "asset")
    return or_not_found((await generation.assets.summaries([key])).get(key), "asset")


def answer_asset(asset: AssetState) -> AnswerAsset:
    return {
        "id": public_id("asset", asset.key),
        "type": asset.type,
        "namespace": asset.namespace,
        "name": asset.name,
        "owners": owner_records(asset),
    }
