"""Node ids. They escape nothing, so one is read by trying the ways to split it."""

from typing import NamedTuple

from wakeline_api.errors import ApiError
from wakeline_api.marquez.errors import missing
from wakeline_api.marquez.names import find_dataset, find_job, key_of
from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.ids import Key
from wakeline_schemas.kinds import AssetType
from wakeline_service.answers.inventory.finding import Name
from wakeline_service.answers.inventory.reading import Reading
from wakeline_store.graph.asset_lists import AssetLists

_KINDS = {"dataset": "Dataset", "job": "Job", "datasetField": "Field"}
# Beside the namespaces that exist, so many are tried that a naming rule may turn into one.
_OTHER_NAMESPACES = 8
_COLUMN_STARTS = 100  # each is a lookup for every namespace


class NamedNode(NamedTuple):
    asset: AssetState
    column: str | None = None
    version: Key | None = None


def node_id(kind: AssetType, namespace: str, name: str) -> str:
    return f"{kind}:{namespace}:{name}"


def field_id(dataset: AssetState, column: str, version: str | None) -> str:
    return f"datasetField:{dataset.namespace}:{dataset.name}:{column}" + (f"#{version}" if version else "")


async def find_node(reading: Reading, text: str) -> NamedNode:
    """If several splits name something, the longest namespace and then the longest name win."""
    kind, _, whole = text.partition(":")
    if kind not in _KINDS:
        raise ApiError(404, "A nodeId begins with 'dataset:', 'job:' or 'datasetField:'.")
    namespaces = set(await AssetLists(reading.generation).namespaces())
    rest, _, ending = whole.rpartition("#")
    ways = [(rest, version)] if (version := key_of(ending)) else []
    for body, meant in (*ways, (whole, None)):
        if node := await _find(reading, kind, _splits(body, namespaces)):
            return node._replace(version=meant)
    raise missing(_KINDS[kind], whole)


async def _find(reading: Reading, kind: str, names: list[Name]) -> NamedNode | None:
    if kind == "job":
        job = await find_job(reading, names)
        return NamedNode(job) if job else None
    columns: dict[Name, str | None] = dict.fromkeys(names)
    if kind == "datasetField":
        columns = {
            (space, rest[:at]): rest[at + 1 :]
            for space, rest in names
            for at in _colons(rest)[::-1][:_COLUMN_STARTS]
        }
    found = await find_dataset(reading, list(columns))
    return NamedNode(found[1], columns[found[0]]) if found else None


def _splits(text: str, namespaces: set[str]) -> list[Name]:
    colons = _colons(text)
    known = [at for at in colons[::-1] if text[:at] in namespaces]
    return [(text[:at], text[at + 1 :]) for at in dict.fromkeys([*known, *colons[:_OTHER_NAMESPACES]])]


def _colons(text: str) -> list[int]:
    return [at for at, letter in enumerate(text) if letter == ":"]
