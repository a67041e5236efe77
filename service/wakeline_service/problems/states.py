"""The health of the assets in a list."""

import structlog

from wakeline_schemas.catalog import ListedHealth
from wakeline_schemas.ids import Key
from wakeline_service.problems.findings import findings_of
from wakeline_store.clock import now
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.faults import cause_of, is_outage

log = structlog.get_logger()


async def listed_states(generation: Generation, keys: list[Key]) -> dict[Key, ListedHealth]:
    """While any check is owed, a stored state may be out of date, so the assets are judged anew."""
    moment = now()
    is_owed = await generation.unchecked.newest() or await generation.health.due(moment, 1, with_held=False)
    rows = await generation.health.load(keys)
    states: dict[Key, ListedHealth] = dict.fromkeys(keys, "unchecked")
    if not is_owed:
        return states | {key: row.state for key, row in rows.items() if not row.is_faulty}
    sound = [key for key in keys if not (key in rows and rows[key].is_faulty)]
    try:
        findings = await findings_of(generation, sound, moment) if sound else []
    except Exception as error:
        if is_outage(error):
            raise
        # An asset that cannot be judged must not hide the list. Its check will single it out.
        log.error("a list's assets cannot be checked", reason=cause_of(error))
        return states
    return states | {asset.key: finding.state for finding in findings for asset in finding.names}
