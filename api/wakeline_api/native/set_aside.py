"""Retrying and erasing the work that folds have set aside. `/stats` lists it."""

from aiohttp import web

from wakeline_api.errors import ApiError
from wakeline_api.native.paths import PREFIX
from wakeline_api.routing import SET_ASIDE, STORE, Route, json_reply
from wakeline_schemas.ids import Key, parse_public_id
from wakeline_schemas.stats import NO_JOB, SetAsideErased, SetAsideReport, SetAsideRetried
from wakeline_store.report import gather_set_aside


@Route("POST", f"{PREFIX}/set-aside/retry", "admin", SetAsideRetried)
async def retry_all_set_aside(request: web.Request) -> web.Response:
    """Fold all work that is set aside again. The reply says what is still set aside."""
    jobs = await _jobs(request)
    await request.app[SET_ASIDE].retry(None)
    failed, report = await _what_is_left(request, jobs)
    return json_reply(SetAsideRetried(retried=len(jobs), failedAgain=failed, setAside=report))


@Route("POST", f"{PREFIX}/set-aside/{{id}}/retry", "admin", SetAsideRetried)
async def retry_set_aside(request: web.Request) -> web.Response:
    """Fold one job's work again. The id is one from `setAside` in `/stats`."""
    job = await _job_in(request)
    await request.app[SET_ASIDE].retry(job)
    failed, report = await _what_is_left(request, {job})
    return json_reply(SetAsideRetried(retried=1, failedAgain=failed, setAside=report))


@Route("DELETE", f"{PREFIX}/set-aside/{{id}}", "admin", SetAsideErased)
async def erase_set_aside(request: web.Request) -> web.Response:
    """Erase one job's events that are set aside, for good. Its other events stay."""
    job = await _job_in(request)
    erased = await request.app[SET_ASIDE].erase(job)
    failed, report = await _what_is_left(request, {job})
    return json_reply(SetAsideErased(erased=erased, failedAgain=failed, setAside=report))


async def _job_in(request: web.Request) -> Key:
    text = request.match_info["id"]
    job = b"" if text == NO_JOB else parse_public_id("asset", text)
    if job is None or job not in await _jobs(request):
        raise ApiError(404, "No work is set aside under this id. `wakeline status` and /stats list the ids.")
    return job


async def _jobs(request: web.Request) -> set[Key]:
    return await (await request.app[STORE].generations.active()).set_aside.jobs()


async def _what_is_left(request: web.Request, tried: set[Key]) -> tuple[int, SetAsideReport]:
    """How many of these jobs are still set aside, and all that is."""
    store = request.app[STORE]
    report = await gather_set_aside(store, await store.generations.active())
    return len(tried & await _jobs(request)), report
