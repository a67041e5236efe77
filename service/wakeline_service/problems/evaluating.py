"""Works out the health of the assets that some changes bear on."""

import structlog

from wakeline_schemas.ids import Key, public_id
from wakeline_service.problems.affected import affected_by
from wakeline_service.problems.findings import findings_of
from wakeline_service.problems.revising import Revision
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.faults import cause_of, is_outage

log = structlog.get_logger()

_ASSETS_AT_ONCE = 1_000
_MOST_ASSETS = 8_000


async def evaluate(
    generation: Generation, revision: Revision, queued: dict[Key, bool], jobs: set[Key]
) -> None:
    """`queued` says of each asset whether it is silent. What is beyond one check's room is postponed."""
    revision.stored = await generation.health.load(queued)
    assets = dict(queued)
    for is_silent in (True, False):
        if keys := [key for key in queued if queued[key] == is_silent]:
            for key in await affected_by(generation, keys, jobs, revision.stored):
                assets[key] = is_silent and assets.get(key, True)
    keys = list(assets)
    revision.postponed = {key: assets[key] for key in keys[_MOST_ASSETS:]}
    loaded, keys = set(queued), keys[:_MOST_ASSETS]
    done: set[Key] = set()

    async def take(some: list[Key]) -> None:
        try:
            findings = await findings_of(generation, some, revision.moment)
        except Exception as error:
            if is_outage(error):
                raise
            # One asset that cannot be judged must not keep all others unchecked.
            if len(some) > 1:
                await take(some[::2])
                await take(some[1::2])
                return
            log.error("an asset cannot be checked", asset=public_id("asset", some[0]), reason=cause_of(error))
            await load(set(some))
            revision.add_fault(some[0])
            return
        named = {asset.key for finding in findings for asset in finding.names}
        await load({*some, *named})
        for finding in findings:
            is_silent = all(assets.get(asset.key, True) for asset in finding.names)
            revision.add(finding, is_silent=is_silent)
        for key in set(some) - named:
            revision.remove(key)
        done.update(named)

    async def load(wanted: set[Key]) -> None:
        if missing := wanted - loaded:
            revision.stored |= await generation.health.load(missing)
            loaded.update(missing)

    for start in range(0, len(keys), _ASSETS_AT_ONCE):
        if some := [key for key in keys[start : start + _ASSETS_AT_ONCE] if key not in done]:
            await take(some)
