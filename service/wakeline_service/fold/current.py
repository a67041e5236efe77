"""The part of a fold that a late event can take back: each job's baseline, current flows and latest run."""

from collections import defaultdict
from operator import attrgetter

from wakeline_lineage.rules.run import Unit, best_baseline, is_current
from wakeline_lineage.rules.run_lineage import Flow, flow_key
from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.ids import Key
from wakeline_service.fold.batch import Workspace
from wakeline_store.graph import runs
from wakeline_store.graph.lineages import LiveFlow

_LAST = attrgetter("last")


async def refresh_subjects(work: Workspace) -> None:
    """The units must be saved first, because the queries here have to see them."""
    touched: dict[Key, list[Unit]] = defaultdict(list)
    with_flow = set()
    for key, subject in work.touched.items():
        unit = work.units.states.get(key)
        own = touched[subject]
        if unit:
            own.append(unit)
        if (unit and unit.tier) or ((before := work.units.before(key)) and before.tier):
            with_flow.add(subject)
    assets = work.assets.states
    with_flow |= {key for key, asset in assets.items() if asset.is_retired != work.assets.was(key, "retired")}
    await _refresh_latest_runs(work, touched)
    await _refresh_baselines(work, [assets[key] for key in with_flow if key in assets], touched)
    await _refresh_flows(work, with_flow, await _current_units(work, with_flow, touched))


async def _refresh_latest_runs(work: Workspace, touched: dict[Key, list[Unit]]) -> None:
    lost = []
    for subject, units in touched.items():
        if (job := work.assets.states.get(subject)) is None:
            continue
        known = job.latest_run
        untouched = [known] if known and known.unit not in work.touched else []
        latest = max((unit for unit in units if unit.run_id is not None), key=_LAST, default=None)
        job.latest_run = max(filter(None, (*untouched, latest.summary() if latest else None)), default=None)
        if known and (job.latest_run is None or job.latest_run.last < known.last):
            lost.append(subject)
    if lost:
        for unit in await runs.latest_of_each(
            work.generation.runs, lost, session=await work.transaction.session()
        ):
            work.assets.states[unit.subject].latest_run = unit.summary()


async def _refresh_baselines(
    work: Workspace, subjects: list[AssetState], touched: dict[Key, list[Unit]]
) -> None:
    demoted: dict[Key, list[Unit]] = {}
    for subject in subjects:
        known = subject.baseline
        untouched = known if known and known.unit not in work.touched else None
        subject.baseline = max(
            filter(None, (untouched, best_baseline(touched.get(subject.key, ())))), default=None
        )
        if known and (subject.baseline is None or subject.baseline.rank < known.rank):
            demoted[subject.key] = []
    if demoted:
        # The one case that reads a job's whole history: any older run may now be the best.
        for unit in await runs.with_flow(work.generation.runs, demoted, await work.transaction.session()):
            demoted[unit.subject].append(unit)
        for key, units in demoted.items():
            work.assets.states[key].baseline = best_baseline(units)


async def _current_units(work: Workspace, subjects: set[Key], touched: dict[Key, list[Unit]]) -> list[Unit]:
    baselines = {
        key: asset.baseline
        for key in subjects
        if (asset := work.assets.states.get(key)) and not asset.is_retired
    }
    with_history = {key: baseline for key, baseline in baselines.items() if work.assets.existed(key)}
    candidates = [unit for key in baselines.keys() - with_history.keys() for unit in touched.get(key, ())]
    if with_history:
        session = await work.transaction.session()
        candidates += await runs.around_baselines(work.generation.runs, with_history, session)
    return [unit for unit in candidates if unit.tier and is_current(unit, baselines[unit.subject])]


async def _refresh_flows(work: Workspace, subjects: set[Key], current_units: list[Unit]) -> None:
    if known := [key for key in subjects if work.assets.existed(key)]:
        await work.flows.load_matching({"subject": {"$in": known}, "current": True})
    ended = dict(work.flows.states)
    current = {flow_key(unit.shapes): unit for unit in current_units}
    await work.flows.load(key for key, unit in current.items() if work.assets.existed(unit.subject))
    for key, unit in current.items():
        work.flows.states.setdefault(key, LiveFlow(key, unit.subject, sorted(unit.shapes))).is_current = True
        ended.pop(key, None)
    for live in ended.values():
        live.is_current = False

    flows = await work.flows_of(live.shapes for live in work.flows.states.values())
    changed = [*ended, *(key for key in current if not work.flows.was(key, "current"))]
    await work.relations.load(relation for key in changed for relation in flows[key].assertions)
    for key, live in ended.items():
        _hold(work, flows[key], live.subject, held=False)
    for key, unit in current.items():
        _hold(work, flows[key], unit.subject, held=True)


def _hold(work: Workspace, flow: Flow, subject: Key, *, held: bool) -> None:
    for key in flow.assertions:
        if relation := work.relations.states.get(key):
            if held:
                relation.holders.add(subject)
            else:
                relation.holders.discard(subject)
