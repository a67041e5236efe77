"""Namespaces, sources and tags."""

from typing import Literal

from aiohttp import web
from typing_extensions import TypedDict

from wakeline_api.marquez.answering import answering
from wakeline_api.marquez.errors import missing
from wakeline_api.marquez.parameters import Paged
from wakeline_api.marquez.paths import API, NAME, NAMESPACE
from wakeline_api.marquez.rendering import DEFAULT, tag_name, when
from wakeline_api.routing import Route
from wakeline_api.withholding import only_browses
from wakeline_schemas.names import clean_namespace
from wakeline_schemas.times import EventOrder
from wakeline_service.answers.inventory.reading import Reading
from wakeline_service.answers.inventory.sources import DataSource, data_sources
from wakeline_store.graph.asset_lists import AssetLists


class MarquezNamespace(TypedDict):
    name: str
    createdAt: str
    updatedAt: str
    ownerName: str
    description: None
    isHidden: bool


class MarquezNamespaces(TypedDict):
    namespaces: list[MarquezNamespace]


class MarquezSource(TypedDict):
    type: Literal["POSTGRESQL"]
    name: str
    createdAt: str
    updatedAt: str
    connectionUrl: str
    description: None


class MarquezSources(TypedDict):
    sources: list[MarquezSource]


class MarquezTag(TypedDict):
    name: str
    description: None


class MarquezTags(TypedDict):
    tags: list[MarquezTag]


@Route("GET", f"{API}/namespaces", "browse", MarquezNamespaces)
@answering
async def list_namespaces(_request: web.Request, reading: Reading, query: Paged) -> MarquezNamespaces:
    """The namespaces of jobs and datasets, by name."""
    last_seen = await _namespaces(reading)
    return {"namespaces": await _records(reading, sorted(last_seen)[query.part], last_seen)}


@Route("GET", NAMESPACE, "browse", MarquezNamespace)
@answering
async def get_namespace(request: web.Request, reading: Reading) -> MarquezNamespace:
    """One namespace."""
    last_seen = await _namespaces(reading)
    return (await _records(reading, [_named(request, last_seen)], last_seen))[0]


@Route("GET", f"{API}/sources", "browse", MarquezSources)
@answering
async def list_sources(request: web.Request, reading: Reading, query: Paged) -> MarquezSources:
    """The sources that `dataSource` facets name, by name."""
    sources = await all_sources(reading)
    return {"sources": [_source(request, sources[name]) for name in sorted(sources)[query.part]]}


@Route("GET", f"{API}/sources/{NAME}", "browse", MarquezSource)
@answering
async def get_source(request: web.Request, reading: Reading) -> MarquezSource:
    """One source."""
    name = request.match_info["name"]
    if source := (await all_sources(reading)).get(name):
        return _source(request, source)
    raise missing("Source", name)


@Route("GET", f"{API}/tags", "browse", MarquezTags)
@answering
async def list_tags(_request: web.Request, reading: Reading, query: Paged) -> MarquezTags:
    """The tags of jobs, datasets and columns, each as `key` or `key=value`."""
    names = sorted({tag_name(*tag) for tag in await AssetLists(reading.generation).tags()})
    return {"tags": [{"name": name, "description": None} for name in names[query.part]]}


async def namespace_in(request: web.Request, reading: Reading) -> str:
    return _named(request, await _namespaces(reading))


async def all_sources(reading: Reading) -> dict[str, DataSource]:
    return {DEFAULT: DataSource(DEFAULT, None, b"", b"")} | await data_sources(reading)


async def _namespaces(reading: Reading) -> dict[str, EventOrder]:
    return {DEFAULT: b""} | await AssetLists(reading.generation).namespaces()


def _named(request: web.Request, namespaces: dict[str, EventOrder]) -> str:
    name = clean_namespace(request.match_info["namespace"])
    if name not in namespaces:
        raise missing("Namespace", name)
    return name


async def _records(reading: Reading, names: list[str], last: dict[str, EventOrder]) -> list[MarquezNamespace]:
    first = await AssetLists(reading.generation).first_seen(names)
    return [
        {
            "name": name,
            "createdAt": when(first.get(name)),
            "updatedAt": when(last[name]),
            "ownerName": "anonymous",
            "description": None,
            "isHidden": False,
        }
        for name in names
    ]


def _source(request: web.Request, source: DataSource) -> MarquezSource:
    return {
        "type": "POSTGRESQL",
        "name": source.name,
        "createdAt": when(source.first),
        "updatedAt": when(source.last),
        "connectionUrl": "" if only_browses(request) else source.uri or "",
        "description": None,
    }
