"""Which runs wrote what this run read?"""

from collections.abc import Iterator

from aiohttp import web

from wakeline_api.native.answer_runs import answer_runs
from wakeline_api.native.answering import answer_asset
from wakeline_api.native.paths import PREFIX
from wakeline_api.native.runs import asked_run
from wakeline_api.routing import FOLDS, STORE, Route, json_reply
from wakeline_schemas.answers.common import Caveat
from wakeline_schemas.answers.run_upstream import RunInput, RunUpstream, RunUpstreamQuery, UpstreamRun
from wakeline_schemas.ids import public_id
from wakeline_service.answers.run_upstream import Reader, Upstream, upstream_of_run
from wakeline_service.queries.past import known_by


@Route("GET", f"{PREFIX}/runs/{{id}}/upstream", "browse", RunUpstream)
async def get_run_upstream(request: web.Request, query: RunUpstreamQuery) -> web.Response:
    """The runs that wrote what a run read, and so on upstream. The run itself comes first."""
    generation = await request.app[FOLDS].folded()
    known = known_by(query)
    start = await asked_run(request, generation, known)
    found = await upstream_of_run(request.app[STORE].events, generation, start, query.depth, known)
    records = await answer_runs(generation, (each.run for each in found.readers), known)
    runs: list[UpstreamRun] = [
        {"run": records[each.run.key], "depth": each.depth, "inputs": _inputs(each)}
        for each in found.readers
        if each.run.key in records
    ]
    runs.sort(key=lambda each: (each["depth"], each["run"]["jobName"]))
    return json_reply(RunUpstream(runs=runs, truncated=found.is_truncated, caveats=list(_caveats(found))))


def _inputs(reader: Reader) -> list[RunInput]:
    return [
        {"asset": answer_asset(asset), "writtenBy": public_id("run", writer) if writer else None}
        for asset, writer in sorted(reader.inputs, key=lambda each: (each[0].namespace, each[0].name))
    ]


def _caveats(found: Upstream) -> Iterator[Caveat]:
    if not found.readers[0].inputs:
        yield {"kind": "gap", "message": "This run reported no inputs, so what it read is not known."}
    if found.is_truncated:
        yield {"kind": "truncated", "message": "There are too many runs or inputs upstream to list all."}
    if found.goes_deeper:
        yield {"kind": "truncated", "message": "More runs lie upstream; ask for a greater depth."}
