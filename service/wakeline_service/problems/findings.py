"""What the rules of health say of some assets, in the form in which it is stored and announced."""

from collections.abc import Iterator

import msgspec

from wakeline_lineage.answers.health import DatasetStatus, Fault
from wakeline_lineage.rules.state import AssetState, DataTestResult
from wakeline_schemas import jsontext
from wakeline_schemas.answers.health import HealthState
from wakeline_schemas.ids import Key, content_key
from wakeline_schemas.times import time_of
from wakeline_service.answers.health import examine
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.window import ALWAYS

LATENESS = content_key(b"late")


class Finding(msgspec.Struct, frozen=True):
    """Of a job, or of a dataset under all its names."""

    names: list[AssetState]
    state: HealthState
    due_at: int | None = None  # while that is still to come
    problems: dict[Key, Fault] = {}  # by identity
    tests: list[DataTestResult] = []


async def findings_of(generation: Generation, keys: list[Key], moment: int) -> list[Finding]:
    findings = [_of_dataset(each.status) for each in await examine(generation, keys, moment, ALWAYS)]
    if others := set(keys) - {asset.key for finding in findings for asset in finding.names}:
        jobs = (await generation.assets.summaries(others)).values()
        findings += (Finding([job], _job_state(job)) for job in jobs if job.type == "job")
    return findings


def identity_of_test(test: DataTestResult) -> Key:
    return content_key(jsontext.dumps(test.identity))


def _job_state(job: AssetState) -> HealthState:
    run = job.latest_run
    return "unknown" if run is None else "failed" if run.state in ("FAIL", "ABORT") else "ok"


def _of_dataset(status: DatasetStatus) -> Finding:
    problems = {
        identity_of_test(fault.test) if fault.test else content_key(fault.kind.encode()): fault
        for fault in _problems(status)
    }
    due_at = status.freshness.due_at if status.freshness.state == "fresh" else None
    return Finding(status.names, status.state, due_at, problems, status.tests)


def _problems(status: DatasetStatus) -> Iterator[Fault]:
    """Nothing would mend a dataset that is gone. But a run may drop a table and fail to make it again."""
    if not status.is_gone:
        yield from status.faults
    elif not any(asset.is_retired or asset.is_temporary for asset in status.names):
        dropped = max(time_of(asset.drop[0]) for asset in status.names if asset.drop)
        yield from (fault for fault in status.faults if fault.kind == "failedRun" and fault.at >= dropped)
