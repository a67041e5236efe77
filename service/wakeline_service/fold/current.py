"""Which lineages are current. Only when a job's rule moves are stored rows read, and only those affected."""

from wakeline_lineage.rules.current import CurrentRule, group_of, rule_under
from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.ids import Key
from wakeline_service.fold.batch import FoldBatch
from wakeline_store.graph.lineages import out_of_step
from wakeline_store.graph.outbox import Task


async def refresh_current(batch: FoldBatch) -> None:
    tasks = await _rule_tasks(batch)
    jobs = {*tasks, *batch.touched.values()}
    rules = {job: _rule_of(batch.assets.states.get(job)) for job in jobs}
    for run in batch.runs.states.values():
        rule = rules[run.main_asset]
        if rule and group_of(run) == rule.group and rule.group and run.lineage:
            batch.lineages.states[run.lineage].group = rule.group.key
    await _mark_groups(batch, [task for task in tasks.values() if task.after is not None], rules)
    marked = {job: rules[job] for job, task in tasks.items() if task.after is None}
    # Gains come first, so that an edge which two lineages share never lapses in between.
    is_done = await _load_out_of_step(batch, marked, is_current=False) and await _load_out_of_step(
        batch, marked, is_current=True
    )
    batch.tasks += [task for task in tasks.values() if not is_done or task.after is not None]
    for row in batch.lineages.states.values():
        if row.long_run is None and row.main_asset in rules:
            rule = rules[row.main_asset]
            row.is_current = bool(rule and row.rank and rule.holds(row.last, row.group))
            row.group = row.group if row.is_current else b""


def _rule_of(main_asset: AssetState | None) -> CurrentRule | None:
    return None if main_asset is None or main_asset.is_retired else rule_under(main_asset.baseline)


async def _rule_tasks(batch: FoldBatch) -> dict[Key, Task]:
    tasks: dict[Key, Task] = {}
    for task in batch.take_tasks("rule"):
        # Work that was set aside may have begun under another rule.
        tasks[task.job] = Task("rule", task.job, after=b"") if task.job in tasks else task
    await batch.assets.load(tasks)
    for job in {*batch.touched.values(), *batch.retired_or_returned()}:
        before = batch.assets.before(job)
        old, new = _rule_of(before), _rule_of(batch.assets.states.get(job))
        if before and old != new:  # all the rows of a new job are in hand
            task = tasks.setdefault(job, Task("rule", job))
            if (old and old.group) != (new and new.group):
                task.after = b""
    return tasks


async def _mark_groups(batch: FoldBatch, tasks: list[Task], rules: dict[Key, CurrentRule | None]) -> None:
    """Finds the lineages of the runs in each baseline's group. A task that gets through loses its `after`."""
    groups = {task.job: rule.group for task in tasks if (rule := rules[task.job]) and rule.group}
    parents = {job: group.parent_run_id for job, group in groups.items() if group.parent_run_id is not None}
    lone = [group.run for group in groups.values() if group.run and group.run not in batch.touched]
    await batch.runs.load(lone)
    members = [(run.main_asset, run.lineage or b"") for run in map(batch.runs.states.get, lone) if run]
    for task in tasks:
        task.after = task.after if task.job in parents else None
    if parents:
        members += await _under_parents(batch, [task for task in tasks if task.job in parents], parents)
    await batch.lineages.load(key for _, key in members if key)
    for job, key in members:
        if row := batch.lineages.states.get(key):
            row.group = groups[job].key


async def _under_parents(
    batch: FoldBatch, tasks: list[Task], parents: dict[Key, str]
) -> list[tuple[Key, Key]]:
    runs, session = batch.generation.runs, await batch.transaction.session()
    limit = batch.rows_to_switch + 2 * len(tasks)
    if (
        batch.rows_to_switch > 0
        and len(found := await runs.lineages_under(parents, b"", limit, session)) < limit
    ):
        for task in tasks:
            task.after = None
        return found
    found = []
    for task in tasks:
        if (limit := batch.rows_to_switch) > 0:
            own = await runs.lineages_under({task.job: parents[task.job]}, task.after or b"", limit, session)
            task.after = own[-1][1] if len(own) == limit else None
            batch.rows_to_switch -= len(own)
            found += own
    return found


async def _load_out_of_step(
    batch: FoldBatch, rules: dict[Key, CurrentRule | None], *, is_current: bool
) -> bool:
    """False when there may be more."""
    for match in out_of_step(rules, is_current=is_current):
        if batch.rows_to_switch > 0:
            batch.rows_to_switch -= len(await batch.lineages.load_matching(match, limit=batch.rows_to_switch))
        if batch.rows_to_switch <= 0:
            return False
    return True
