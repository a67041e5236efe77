"""What changed, and when?"""

from collections.abc import Iterator, Mapping, Sequence, Set

from aiohttp import web

from wakeline_api.native.answer_runs import answer_runs
from wakeline_api.native.answering import answer_asset, asked_asset
from wakeline_api.native.paths import PREFIX
from wakeline_api.native.rendering import page_of
from wakeline_api.routing import FOLDS, Route, json_reply
from wakeline_lineage.answers.history import CodeChange, DatasetsChange
from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.answers.common import AnswerAsset, AnswerRun, Caveat
from wakeline_schemas.answers.history import HistoryEntry, HistoryPage, HistoryQuery
from wakeline_schemas.ids import Key, event_id
from wakeline_schemas.records import Owner
from wakeline_schemas.times import event_of, format_optional_time, format_time, time_of
from wakeline_service.answers.history import Change, Owners, OwnersChange, changes_of, runs_behind
from wakeline_service.answers.run_changes import MOST_WRITERS, RunChanges
from wakeline_service.queries.past import known_by
from wakeline_service.queries.past_runs import as_known
from wakeline_service.queries.schema_history import SchemaVersion

_NAMES_IN_MESSAGE = 5


@Route("GET", f"{PREFIX}/assets/{{id}}/history", "browse", HistoryPage)
async def get_history(request: web.Request, query: HistoryQuery) -> web.Response:
    """The changes of an asset's columns, SQL, inputs, outputs and owners, newest first."""
    generation = await request.app[FOLDS].folded()
    asset = await asked_asset(request, generation, query)
    known = known_by(query)
    changes, of_runs = await changes_of(generation, asset, query.before, known)
    page = changes[query.offset : query.offset + query.limit]
    runs = await runs_behind(generation, page)
    records = await answer_runs(generation, await as_known(generation, runs.values(), known), known)
    run_of = {order: records.get(run.key) for order, run in runs.items()}
    used = (each.detail for each in page if isinstance(each.detail, DatasetsChange))
    assets = await generation.assets.summaries({key for each in used for key in (*each.gained, *each.lost)})
    return json_reply(
        HistoryPage(
            **page_of(query, len(changes)),
            asset=answer_asset(asset),
            history=[_entry(each, run_of.get(each.order), assets) for each in page],
            nextBefore=format_optional_time(of_runs.compared_from),
            caveats=list(_caveats(of_runs)),
        )
    )


def _entry(change: Change, run: AnswerRun | None, assets: Mapping[Key, AssetState]) -> HistoryEntry:
    entry: HistoryEntry = {
        "at": format_time(time_of(change.order)),
        "kind": change.kind,
        "message": "",
        "run": run,
        "eventId": event_id(event_of(change.order)),
    }
    match detail := change.detail:
        case SchemaVersion():
            entry["added"], entry["removed"] = detail.added, detail.removed
            entry["retyped"] = [{"name": name, "from": old, "to": new} for name, old, new in detail.retyped]
            entry["columns"] = [column.as_record() for column in detail.columns]
            retyped = [f"{name} from {old} to {new}" for name, old, new in detail.retyped]
            entry["message"] = (
                _sentence("Columns", {"first reported": detail.added})
                if change.is_first
                else _sentence(
                    "Columns", {"added": detail.added, "removed": detail.removed, "retyped": retyped}
                )
            )
        case CodeChange():
            entry["previousSql"], entry["sql"] = detail.previous, detail.sql
            entry["message"] = f"The SQL of {run['jobName']} changed." if run else "The SQL changed."
        case DatasetsChange():
            entry["gained"], entry["lost"] = _datasets(detail.gained, assets), _datasets(detail.lost, assets)
            entry["message"] = _gains("Inputs" if change.kind == "inputsChange" else "Outputs", entry)
        case OwnersChange():
            entry["gained"], entry["lost"] = _owners(detail.gained), _owners(detail.lost)
            entry["message"] = _gains("Owners", entry)
    return entry


def _datasets(keys: Set[Key], assets: Mapping[Key, AssetState]) -> list[AnswerAsset]:
    found = (answer_asset(assets[key]) for key in keys if key in assets)
    return sorted(found, key=lambda each: (each["name"], each["namespace"]))


def _owners(owners: Owners) -> list[Owner]:
    return [{"name": name, "type": kind} for name, kind in owners]


def _gains(subject: str, entry: HistoryEntry) -> str:
    gained, lost = ([each["name"] for each in side] for side in (entry["gained"], entry["lost"]))
    return _sentence(subject, {"gained": gained, "lost": lost})


def _sentence(subject: str, names_by_verb: Mapping[str, Sequence[str]]) -> str:
    def listing(names: Sequence[str]) -> str:
        more = len(names) - _NAMES_IN_MESSAGE
        return ", ".join(names[:_NAMES_IN_MESSAGE]) + (f" and {more:,} more" if more > 0 else "")

    clauses = [f"{verb}: {listing(names)}" for verb, names in names_by_verb.items() if names]
    return f"{subject} {'; '.join(clauses)}."


def _caveats(changes: RunChanges) -> Iterator[Caveat]:
    if (since := format_optional_time(changes.compared_from)) is not None:
        message = (
            f"SQL, inputs and outputs were compared back to {since}; for earlier runs, pass it as before."
        )
        yield {"kind": "truncated", "message": message}
    if changes.has_more_writers:
        message = f"Only the runs of its {MOST_WRITERS} newest writers were compared."
        yield {"kind": "truncated", "message": message}
    if changes.is_shared:
        yield {"kind": "gap", "message": "Unrelated programs run under this name, so runs were not compared."}
