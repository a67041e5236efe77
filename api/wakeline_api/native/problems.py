"""What is wrong anywhere?"""

from aiohttp import web

from wakeline_api.native.answer_runs import answer_runs
from wakeline_api.native.answering import answer_asset
from wakeline_api.native.paths import PREFIX
from wakeline_api.native.rendering import page_of
from wakeline_api.routing import CHECKER, Route, json_reply
from wakeline_schemas.answers.causes import CauseRecord
from wakeline_schemas.answers.common import Caveat
from wakeline_schemas.answers.problems import ProblemPage, ProblemQuery
from wakeline_schemas.times import format_time
from wakeline_service.answers.caveats import of_the_graph
from wakeline_service.problems.filters import unknown_filters
from wakeline_service.problems.listing import list_problems


@Route("GET", f"{PREFIX}/problems", "browse", ProblemPage)
async def get_problems(request: web.Request, query: ProblemQuery) -> web.Response:
    """Failed runs, failed tests and late tables across the graph, newest first."""
    generation, unchecked = await request.app[CHECKER].checked()
    listed = await list_problems(generation, query)
    runs = await answer_runs(generation, (fault.run for _, fault in listed.problems))
    problems = [
        CauseRecord(
            kind=fault.kind,
            asset=answer_asset(asset),
            depth=0,
            at=format_time(fault.at),
            run=runs.get(fault.run.key) if fault.run else None,
            message=fault.message,
        )
        for asset, fault in listed.problems
    ]
    caveats = [] if listed.total else await unknown_filters(generation, query)
    caveats += await of_the_graph(generation)
    if count := max(unchecked, listed.ended):
        assets = "1 asset has" if count == 1 else f"Up to {count:,} assets have"
        message = f"{assets} yet to be checked, so problems may be missing or counted wrongly."
        caveats.append(Caveat(kind="unchecked", message=message))
    return json_reply(ProblemPage(**page_of(query, listed.total), problems=problems, caveats=caveats))
