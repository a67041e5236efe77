"""The health of many datasets, in a number of queries that does not grow with them."""

from collections.abc import Container, Iterable

from wakeline_lineage.answers import messages
from wakeline_lineage.answers.health import DatasetStatus, Fault, latest_tests
from wakeline_lineage.answers.retries import ended_at, has_failed
from wakeline_lineage.names.spellings import is_path
from wakeline_lineage.rules.run import Run
from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.ids import Key
from wakeline_schemas.records import RunError
from wakeline_schemas.times import EventOrder, event_of, time_of
from wakeline_service.answers.attempts import add_attempts
from wakeline_service.answers.run_facts import facts_of
from wakeline_service.answers.writes import WrittenDataset, add_freshness, add_lineages
from wakeline_service.queries import past
from wakeline_service.queries.past_runs import as_known
from wakeline_service.queries.same_names import names_of
from wakeline_store.graph.assets import SUMMARY_FIELDS
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.window import Window

_FIELDS = [*SUMMARY_FIELDS, "tests", "testsCleared", "declaredSchemas"]


async def examine(
    generation: Generation,
    keys: Iterable[Key],
    now: int,
    known: Window,
    *,
    due_times: bool = True,
    may_be_late: Container[Key] | None = None,
) -> list[WrittenDataset]:
    """One for each distinct dataset.

    Freshness costs the most. A caller can do without the `due_times` of fresh datasets, or without all
    freshness but that of the datasets that `may_be_late`.
    """
    datasets = [
        WrittenDataset(DatasetStatus(names, tests=latest_tests(names)))
        for names in await _same_data(generation, keys, known)
    ]
    await add_lineages(generation, datasets, known.end)
    await add_attempts(generation, datasets, known)
    timed = [each for each in datasets if may_be_late is None or any(key in may_be_late for key in each.keys)]
    await add_freshness(generation, timed, known.end, now, due_times=due_times)
    await _add_faults(generation, [each.status for each in datasets], known)
    return datasets


async def runs_of_events(
    generation: Generation, orders: Iterable[EventOrder], known: Window
) -> dict[EventOrder, Run]:
    """A JobEvent or DatasetEvent has none."""
    if not (events := list(set(map(event_of, orders)))):
        return {}
    occurrences = [each for each in await generation.history.of_events(events) if each.run_id is not None]
    structures = await generation.structures.load(each.structure for each in occurrences)
    keys = {
        each.order: each.run_key(structures[each.structure])
        for each in occurrences
        if each.structure in structures
    }
    runs = {
        run.key: run
        for run in await as_known(generation, (await generation.runs.load(keys.values())).values(), known)
    }
    return {order: runs[key] for order, key in keys.items() if key in runs}


async def jobs_and_errors(generation: Generation, runs: list[Run]) -> dict[Key, tuple[str, RunError | None]]:
    """For each run, what a message says of it: its job's name, and its error."""
    if not runs:
        return {}
    jobs = await generation.assets.summaries({run.main_asset for run in runs})
    facts = await facts_of(generation, runs, ["error"])
    return {
        run.key: (job.name if (job := jobs.get(run.main_asset)) else "A job", facts[run.key].error)
        for run in runs
    }


async def _same_data(generation: Generation, keys: Iterable[Key], known: Window) -> list[list[AssetState]]:
    states = await generation.assets.load(keys, _FIELDS)
    groups = await names_of(generation, (asset for asset in states.values() if asset.type == "dataset"))
    if others := groups.keys() - states.keys():
        states |= await generation.assets.load(others, _FIELDS)
    if known.end is not None:
        states = await _states_at(generation, states, known)
    distinct = {min(names): [states[key] for key in names if key in states] for names in groups.values()}
    return [
        sorted(names, key=lambda asset: (is_path(asset.namespace), asset.first, asset.key))
        for names in distinct.values()
        if names
    ]


async def _states_at(
    generation: Generation, states: dict[Key, AssetState], known: Window
) -> dict[Key, AssetState]:
    """A dataset keeps only each test's latest result, so earlier ones come from all its structures."""
    later = {key: asset for key, asset in states.items() if not known.holds(time_of(asset.last))}
    tested = {key for key, asset in later.items() if asset.tests or asset.tests_cleared}
    then = (await past.states_at(generation, later.keys() - tested, (), known))[0]
    if tested:
        then |= (await past.states_of(generation, tested, known))[0]
    for key, asset in then.items():
        asset.declared_schemas = later[key].declared_schemas
    return {key: asset for key, asset in states.items() if key not in later} | then


async def _add_faults(generation: Generation, statuses: list[DatasetStatus], known: Window) -> None:
    failed = [each.last_attempt for each in statuses if each.last_attempt and has_failed(each.last_attempt)]
    told = await jobs_and_errors(generation, failed)
    testing = await runs_of_events(
        generation, (t.order for each in statuses for t in each.tests if not t.success), known
    )
    for status in statuses:
        name, attempt, freshness = status.names[0].name, status.last_attempt, status.freshness
        if attempt and attempt.key in told:
            job, error = told[attempt.key]
            message = messages.failed_write(name, job, attempt, error)
            status.faults.append(Fault("failedRun", ended_at(attempt), attempt, message))
        status.faults += (
            Fault(
                "failedTest",
                time_of(test.order),
                testing.get(test.order),
                messages.failed_test(name, test),
                test,
            )
            for test in status.tests
            if not test.success
        )
        if freshness.state == "late" and freshness.due_at is not None:
            message = messages.late(name, status.writes[-1], freshness)
            status.faults.append(Fault("late", freshness.due_at, status.last_write, message))
