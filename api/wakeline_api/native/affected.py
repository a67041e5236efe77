"""Renders what a trace has reached."""

from collections.abc import Iterable, Sequence

from aiohttp import web

from wakeline_api.native.answering import answer_asset
from wakeline_api.spreadsheets import csv_reply
from wakeline_lineage.answers.impact import Reach, Reached
from wakeline_schemas.answers.common import Caveat
from wakeline_schemas.answers.impact import Affected
from wakeline_schemas.ids import Key, public_id
from wakeline_service.answers.tracing import Trace

_HEADER = ("id", "type", "namespace", "name", "depth", "certainty", "columns", "jobs", "owners")


def nearest_first(trace: Trace, reach: Reach) -> list[tuple[Key, Reached]]:
    def order(item: tuple[Key, Reached]) -> tuple[int, str, str, str]:
        asset = trace.assets[item[0]]
        return item[1].half_steps, asset.namespace, asset.name, asset.type

    return sorted(reach.assets.items(), key=order)


def affected_record(trace: Trace, key: Key, reached: Reached) -> Affected:
    jobs = sorted((trace.assets[job] for job in reached.jobs), key=lambda job: (job.namespace, job.name))
    return {
        "asset": answer_asset(trace.assets[key]),
        "depth": reached.depth,
        "certainty": "certain" if reached.is_certain else "possible",
        "columns": sorted(reached.columns),
        "jobs": [answer_asset(job) for job in jobs],
        "via": [public_id("asset", each) for each in sorted(reached.via)],
    }


def affected_csv(
    rows: Iterable[tuple[Affected, Sequence[str]]], more_names: Sequence[str], caveats: list[Caveat]
) -> web.Response:
    """Each item comes with its further cells. A table has no place for caveats, so a header names them."""
    kinds = ", ".join(each["kind"] for each in caveats)
    cells = ([*_cells(item), *more] for item, more in rows)
    return csv_reply([*_HEADER, *more_names], cells, {"Wakeline-Caveats": kinds} if kinds else {})


def _cells(item: Affected) -> list[str | int]:
    asset = item["asset"]
    lists = (item["columns"], [j["name"] for j in item["jobs"]], [o["name"] for o in asset["owners"]])
    names = (asset["id"], asset["type"], asset["namespace"], asset["name"])
    return [*names, item["depth"], item["certainty"], *map(", ".join, lists)]
