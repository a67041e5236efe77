"""Keeping the store and the graph clean: erasing an event, retiring an asset, and the naming rules."""

import asyncio
from importlib.metadata import version

from aiohttp import web
from pydantic import Field

from wakeline_api.errors import ApiError, not_found, or_not_found
from wakeline_api.inputs import read_model
from wakeline_api.intake import INTAKE
from wakeline_api.native.paths import PREFIX, event_key_in, key_in
from wakeline_api.routing import FOLDS, PRINCIPAL, REMOVER, STORE, Route, json_reply
from wakeline_lineage.names.rewriter import NameRewriter
from wakeline_lineage.parse.lineage_fields import RETIRED_FACET
from wakeline_lineage.rules.state import AssetState
from wakeline_schemas import jsontext
from wakeline_schemas.ids import parse_event_id
from wakeline_schemas.queries import Flag, Query
from wakeline_schemas.records import Accepted, Respelling, RulesPreview, Spelling
from wakeline_schemas.rules import Rules
from wakeline_schemas.times import LATEST, format_time, time_of
from wakeline_service.upkeep import preview as previews
from wakeline_store.clock import now

_PREVIEW_ITEMS = 1_000
_RETIRE_WAIT_ROUNDS = 100


class RulesOptions(Query):
    dry_run: Flag = Field(False, description="Show what would merge, and store nothing.")


@Route("DELETE", f"{PREFIX}/events/{{id}}", "admin", None, statuses=(204,))
async def erase_event(request: web.Request) -> web.Response:
    """Erase an event, and what only it asserted. A redelivery does not bring it back."""
    store, key = request.app[STORE], event_key_in(request)
    if (await store.events.statuses([key])).get(key) in (None, "erased"):
        await request.app[REMOVER].finish_abandoned()  # a client that retries must not get a 404 too early
        raise not_found("event")
    await request.app[REMOVER].erase(key)
    return web.Response(status=204)


@Route("POST", f"{PREFIX}/assets/{{id}}/retire", "admin", Accepted, statuses=(202,), checks_namespace=True)
async def retire_asset(request: web.Request) -> web.Response:
    """Take a job or dataset out of current lineage until an event names it again.

    The retirement is stored as an event. The reply waits up to five seconds for a worker to process it.
    """
    store, key = request.app[STORE], key_in(request, "asset")
    generation = await request.app[FOLDS].folded()
    asset = or_not_found((await generation.assets.summaries([key])).get(key), "asset")
    _, rules = await store.naming.read()
    if NameRewriter(rules)(asset.type, asset.namespace, asset.name) != (asset.namespace, asset.name):
        raise ApiError(409, "The naming rules rename or ignore this asset. Run `wakeline rebuild` first.")
    caller = request[PRINCIPAL]
    [receipt] = await request.app[INTAKE].accept([_retirement(asset, caller.subject)], caller)
    event, status = parse_event_id(receipt.id) or b"", receipt.status
    for _ in range(_RETIRE_WAIT_ROUNDS):
        if status != "pending":
            break
        await asyncio.sleep(0.05)
        status = (await store.events.statuses([event])).get(event, status)
    return json_reply({"id": receipt.id, "status": status}, 202)


@Route("GET", f"{PREFIX}/rules", "browse", Rules)
async def get_rules(request: web.Request) -> web.Response:
    """The naming rules."""
    _, rules = await request.app[STORE].naming.read()
    return json_reply(rules.as_json())


@Route("PUT", f"{PREFIX}/rules", "admin", Rules | RulesPreview, body=Rules)
async def put_rules(request: web.Request, query: RulesOptions) -> web.Response:
    """Replace the naming rules. They apply to new events at once, and to old ones by a rebuild."""
    store = request.app[STORE]
    if not request.can_read_body:
        raise ApiError(400, "The body must hold the rules. Send {} to remove all but the presets.")
    given = await read_model(request, Rules)
    _, stored = await store.naming.read()
    rules = given.replacing(stored)
    if query.dry_run:
        generation = await request.app[FOLDS].folded()
        return json_reply(_preview_reply(await previews.preview(generation, rules, _PREVIEW_ITEMS)))
    await store.naming.write(rules)
    return json_reply(rules.as_json())


def _retirement(asset: AssetState, subject: str) -> bytes:
    producer = f"urn:wakeline:{version('wakeline')}"
    facet = {"_producer": producer, "_schemaURL": "urn:wakeline:retired", "by": subject}
    return jsontext.dumps(
        {
            # Later than anything known of the asset, even if its producer's clock runs ahead of ours.
            "eventTime": format_time(min(max(now(), time_of(asset.last) + 1), LATEST)),
            "producer": producer,
            "schemaURL": f"https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/{asset.type.title()}Event",
            asset.type: {"namespace": asset.namespace, "name": asset.name, "facets": {RETIRED_FACET: facet}},
        }
    )


def _preview_reply(preview: previews.Preview) -> RulesPreview:
    def spelling(parts: previews.Spelling) -> Spelling:
        return {"type": parts[0], "namespace": parts[1], "name": parts[2]}

    def respellings(changes: list[tuple[previews.Spelling, list[previews.Spelling]]]) -> list[Respelling]:
        return [
            {"to": spelling(new), "from": [spelling(old) for old in olds[:_PREVIEW_ITEMS]]}
            for new, olds in changes[:_PREVIEW_ITEMS]
        ]

    merges = [change for change in preview.changes.items() if len(change[1]) > 1]
    renames = [change for change in preview.changes.items() if len(change[1]) == 1]
    return {
        "counts": {
            "merges": len(merges),
            "renames": len(renames),
            "ignored": len(preview.ignored),
            "cuts": preview.cut_count,
        },
        "merges": respellings(merges),
        "renames": respellings(renames),
        "ignored": [spelling(parts) for parts in preview.ignored[:_PREVIEW_ITEMS]],
        "cuts": [
            {"from": spelling(source), "through": spelling(through), "to": spelling(target)}
            for source, through, target in preview.cuts
        ],
    }
