"""Marquez's names and ids, from ours and back."""

from collections.abc import Iterator, Sequence
from itertools import islice
from uuid import UUID

from aiohttp import web

from wakeline_api.marquez.errors import missing
from wakeline_lineage.rules.run import Run
from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.ids import Key, is_uuid, run_key
from wakeline_service.answers.inventory.finding import Name, assets_named, run_known_as
from wakeline_service.answers.inventory.reading import Reading

_MOST_DOTS = 200


def uuid_of(key: Key) -> str:
    return str(UUID(bytes=key))


def key_of(text: str) -> Key | None:
    return UUID(text).bytes if is_uuid(text) else None


def run_uuid(job: Key, run_id: str) -> str:
    return run_id if is_uuid(run_id) else uuid_of(run_key(job, run_id))


def job_name(descent: Sequence[AssetState]) -> str:
    """A job's name begins with its parent's."""
    name = descent[0].name
    for job in descent[1:]:
        name = job.name if job.name.startswith(f"{name}.") else f"{name}.{job.name}"
    return name


async def find_dataset(reading: Reading, names: Sequence[Name]) -> tuple[Name, AssetState] | None:
    return next(iter((await assets_named(reading.generation, "dataset", names)).items()), None)


async def find_job(reading: Reading, names: Sequence[Name]) -> AssetState | None:
    """By the name that begins with its parent's, or else by the one that its producer gave it."""
    own = [(namespace, each) for namespace, name in names for each in (name, *_endings(name))]
    found = await assets_named(reading.generation, "job", own)
    descents = await reading.lines_of_descent(job.key for job in found.values())
    # Of jobs that go by one name, the last wins: that with the longest name of its own.
    jobs = sorted((job for job in found.values() if job.key in descents), key=lambda job: len(job.name))
    known = found | {(job.namespace, job_name(descents[job.key])): job for job in jobs}
    return next((known[name] for name in names if name in known), None)


async def dataset_in(request: web.Request, reading: Reading) -> AssetState:
    name = request.match_info["name"]
    if found := await find_dataset(reading, [(request.match_info["namespace"], name)]):
        return found[1]
    raise missing("Dataset", name)


async def job_in(request: web.Request, reading: Reading) -> AssetState:
    name = request.match_info["name"]
    if found := await find_job(reading, [(request.match_info["namespace"], name)]):
        return found
    raise missing("Job", name)


async def find_run(reading: Reading, text: str) -> Run:
    if (key := key_of(text)) and (run := await run_known_as(reading.generation, text, key)):
        return run
    raise missing("Run", text)


def _endings(name: str) -> Iterator[str]:
    return islice((name[at + 1 :] for at, letter in enumerate(name) if letter == "."), _MOST_DOTS)
