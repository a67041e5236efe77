"""The run lineages that write some datasets."""

from collections.abc import Iterable
from typing import NamedTuple

from wakeline_schemas.ids import Key
from wakeline_schemas.times import EventOrder, start_of, time_of
from wakeline_store.graph.generation import Generation
from wakeline_store.graph.recent_runs import Stages, ranks, seek, seek_each
from wakeline_store.mongo.connection import Document

_FIELDS = ["_id", "subject", "first", "last", "lastRun", "rank", "bestRun", "longRun"]
_ROW = {field: f"${field}" for field in _FIELDS}
_USUAL_ROWS = 8  # for each dataset
_FEW_ROWS = 4
_MOST_TRIES = 3


class WritingLineage(NamedTuple):
    key: Key  # as its runs name it
    job: Key
    first: EventOrder
    last: EventOrder | None  # None for a long run, whose row does not follow its heartbeats
    last_run: Key
    rank: bytes
    best_run: Key


class Writers(NamedTuple):
    lineages: list[WritingLineage]
    is_cut: bool  # there are older ones


async def lineages_writing(
    generation: Generation, datasets: Iterable[Key], before: int | None, most: int
) -> dict[Key, Writers]:
    """Enough for each dataset's latest attempt and its latest `most` writes. JobEvents are left out."""
    wanted, cut = set(datasets), set[Key]()
    rows = await _all_rows(generation, wanted, before, most)
    seeks = [(key, each) for key in wanted - rows.keys() for each in _newest(key, before, most)]
    answers = await seek_each(generation.lineages.collection, [each for _, each in seeks])
    for (key, _), own in zip(seeks, answers, strict=True):
        rows.setdefault(key, []).extend(own)
        if len(own) == most:
            cut.add(key)
    by_dataset = {key: set(map(_lineage, own)) for key, own in rows.items()}
    runs = list({each.last_run for own in by_dataset.values() for each in own})
    declared = await generation.runs.documents({"_id": {"$in": runs}, "runId": None}, projection=["_id"])
    no_runs = {row["_id"] for row in declared}
    return {
        key: Writers([each for each in own if each.last_run not in no_runs], key in cut)
        for key, own in by_dataset.items()
    }


async def completions_after(generation: Generation, asked: list[tuple[Key, int]]) -> list[int | None]:
    """For a dataset and a time, the next write that was its lineage's last."""
    seeks = [seek(_writing(key) | {"rank": ranks(time)}, {"rank": 1}, 1, "$rank") for key, time in asked]
    return [
        time_of(rows[0][1:]) if rows else None
        for rows in await seek_each(generation.lineages.collection, seeks)
    ]


async def _all_rows(
    generation: Generation, datasets: set[Key], before: int | None, most: int
) -> dict[Key, list[Document]]:
    """Of the datasets that have few, which one query serves. Each try leaves out those that filled it."""
    early = {} if before is None else {"first": {"$lt": start_of(before)}}
    for _ in range(_MOST_TRIES):
        if not datasets:
            break
        rows, limit = {key: list[Document]() for key in datasets}, _USUAL_ROWS * len(datasets) + most
        match = {"written": {"$in": list(datasets)}} | early
        found = await generation.lineages.documents(match, projection=[*_FIELDS, "written"], limit=limit)
        for row in found:
            for key in datasets.intersection(row["written"]):
                rows[key].append(row)
        if len(found) < limit:
            return rows
        datasets = {key for key in datasets if len(rows[key]) <= _USUAL_ROWS}
    return {}


def _writing(dataset: Key) -> Document:
    # `$expr` keeps the planner from the index by `written`, which does not give the order of ranks.
    return {
        "targets": dataset,
        "current": {"$in": [False, True]},
        "$expr": {"$in": [dataset, {"$ifNull": ["$written", []]}]},
    }


def _newest(dataset: Key, before: int | None, most: int) -> list[Stages]:
    own, order = _writing(dataset), {"rank": -1}
    early = {} if before is None else {"first": {"$lt": start_of(before)}}
    statements = {"$gte": bytes(24), "$lte": b"\xff" * 24}  # of long runs, whose ranks are shorter
    seeks = [
        seek(own | {"rank": ranks(end=before)}, order, most, _ROW),
        seek(own | {"rank": ranks(end=before, completed=False)}, order, _FEW_ROWS, _ROW),
        seek(own | {"rank": statements} | early, order, _FEW_ROWS, _ROW),
    ]
    if before is None:  # a lineage that completed long ago, and has just failed
        return [*seeks, seek(own | {"current": True, "rank": ranks()}, {"rank": 1}, _FEW_ROWS, _ROW)]
    went_on = (ranks(before), ranks(before, completed=False))
    return [*seeks, *(seek(own | {"rank": each} | early, {"rank": 1}, most, _ROW) for each in went_on)]


def _lineage(row: Document) -> WritingLineage:
    if run := row.get("longRun"):
        return WritingLineage(run, row["subject"], row["first"], None, run, b"", run)
    ends = (row.get(field, b"") for field in ("last", "lastRun", "rank", "bestRun"))
    return WritingLineage(row["_id"], row["subject"], row["first"], *ends)
