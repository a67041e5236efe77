"""Finds assets and runs by the names and ids that callers have."""

from collections.abc import Sequence

from wakeline_lineage.names.rewriter import NameRewriter
from wakeline_lineage.rules.run import Run
from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.ids import Key, asset_key, public_id
from wakeline_schemas.kinds import AssetType
from wakeline_schemas.names import clean_name, clean_namespace
from wakeline_store.graph.generation import Generation

Name = tuple[str, str]

_MOST_RENAMED = 200


async def assets_named(
    generation: Generation, asset_type: AssetType, names: Sequence[Name]
) -> dict[Name, AssetState]:
    """Those that exist and are not retired, in the order given. If none does, then by the naming rules."""

    async def load(spelled: dict[Name, Name | None]) -> dict[Name, AssetState]:
        keys = {name: asset_key(asset_type, *each) for name, each in spelled.items() if each}
        found = await generation.assets.load(keys.values())
        return {name: found[key] for name, key in keys.items() if key in found and not found[key].is_retired}

    if exact := await load({name: name for name in names}):
        return exact
    cleaned = {name: (clean_namespace(name[0]), clean_name(name[1])) for name in names[:_MOST_RENAMED]}
    rename = NameRewriter((await generation.naming.read())[1])
    return await load({name: rename(asset_type, *each) for name, each in cleaned.items()})


async def run_known_as(generation: Generation, run_id: str, key: Key) -> Run | None:
    """The run with this `runId`, or else with this key. Of several jobs' runs, a failed one or the latest."""
    runs = generation.runs
    found = await runs.identified_by(run_id) or await runs.identified_by(public_id("run", key))
    return max(found, key=lambda run: (run.state == "FAIL", run.last), default=None)
