"""Lists of datasets and jobs, and of what they can be filtered by."""

from aiohttp import web

from wakeline_api.native.paths import PREFIX
from wakeline_api.native.rendering import asset_record, owner_records, page_of
from wakeline_api.routing import CHECKER, FOLDS, STORE, Route, json_reply
from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.answers.common import Caveat
from wakeline_schemas.catalog import CatalogAsset, CatalogPage, CatalogQuery, LabelQuery, Labels, ListedHealth
from wakeline_schemas.queries import Paging
from wakeline_schemas.records import NamespacePage, NamespaceRecord
from wakeline_schemas.times import format_time, time_of
from wakeline_service.answers.caveats import of_the_graph
from wakeline_service.problems.states import listed_states
from wakeline_service.queries.lookup import through_rules
from wakeline_store.graph.labels import distinct_labels


@Route("GET", f"{PREFIX}/assets", "browse", CatalogPage)
async def list_assets(request: web.Request, query: CatalogQuery) -> web.Response:
    """Datasets and jobs, by namespace and name."""
    if query.health:
        generation, unchecked = await request.app[CHECKER].checked()
    else:
        generation, unchecked = await request.app[FOLDS].folded(), 0
    total, found = await generation.assets.search(
        await through_rules(request.app[STORE].naming, generation, query), generation.namespaces
    )
    if not (query.details or query.health):
        return json_reply({**page_of(query, total), "assets": [*map(asset_record, found)]})
    states = await listed_states(generation, [asset.key for asset in found])
    caveats = await of_the_graph(generation)
    if unchecked:
        assets = "1 asset has" if unchecked == 1 else f"Up to {unchecked:,} assets have"
        message = f"{assets} yet to be checked, so the filter on health may miss some or list them wrongly."
        caveats.append(Caveat(kind="unchecked", message=message))
    records = [_detailed(asset, states[asset.key]) for asset in found]
    return json_reply(CatalogPage(**page_of(query, total), assets=records, caveats=caveats))


@Route("GET", f"{PREFIX}/namespaces", "browse", NamespacePage)
async def list_namespaces(request: web.Request, query: Paging) -> web.Response:
    """How many datasets and jobs each namespace has."""
    total, rows = await (await request.app[FOLDS].folded()).namespaces.page(query)
    records: list[NamespaceRecord] = [
        {"namespace": namespace, "datasets": datasets, "jobs": jobs, "lastSeen": format_time(time_of(last))}
        for namespace, datasets, jobs, last in rows
    ]
    return json_reply(NamespacePage(**page_of(query, total), namespaces=records))


@Route("GET", f"{PREFIX}/owners", "browse", Labels)
async def list_owners(request: web.Request, query: LabelQuery) -> web.Response:
    """The names of the owners of datasets and jobs."""
    assets = (await request.app[FOLDS].folded()).assets
    return _labels(await distinct_labels(assets, "owners.name", query.starts_with, query.limit + 1), query)


@Route("GET", f"{PREFIX}/tags", "browse", Labels)
async def list_tags(request: web.Request, query: LabelQuery) -> web.Response:
    """The tags of datasets, columns and jobs: each key, and each `key=value`."""
    assets = (await request.app[FOLDS].folded()).assets
    return _labels(await distinct_labels(assets, "tagTerms", query.starts_with, query.limit + 1), query)


def _labels(values: list[str], query: LabelQuery) -> web.Response:
    return json_reply(Labels(values=values[: query.limit], truncated=len(values) > query.limit))


def _detailed(asset: AssetState, health: ListedHealth) -> CatalogAsset:
    tags = dict.fromkeys([*asset.tags, *asset.column_tags])
    return {
        **asset_record(asset),
        "health": health,
        "owners": owner_records(asset),
        "tags": [{"key": key, "value": value} for key, value in tags],
    }
