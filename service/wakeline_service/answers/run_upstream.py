"""Which runs wrote what this run read?"""

from dataclasses import dataclass, field

from wakeline_lineage.rules.run import Run
from wakeline_lineage.rules.state import AssetState
from wakeline_schemas.ids import Key
from wakeline_service.answers.last_writers import last_writers, reading_ends
from wakeline_service.answers.run_changes import inputs_in, whole_lineages
from wakeline_service.queries.past_runs import as_known
from wakeline_service.queries.runs import describe
from wakeline_service.queries.same_names import names_of
from wakeline_store.events.reading import EventReader
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.window import ALWAYS, Window

MOST_RUNS = 1_000
MOST_INPUTS = 5_000


@dataclass(slots=True)
class Reader:
    run: Run
    depth: int
    inputs: list[tuple[AssetState, Key | None]] = field(default_factory=list)  # each with its writer


@dataclass(slots=True)
class Upstream:
    readers: list[Reader]
    is_truncated: bool = False
    goes_deeper: bool = False


async def upstream_of_run(
    events: EventReader, generation: Generation, start: Run, depth: int, known: Window = ALWAYS
) -> Upstream:
    """The start's inputs include its descendants', as in its own record."""
    found = Upstream([Reader(start, 0)])
    level, seen, room = list(found.readers), {start.key}, MOST_INPUTS
    described = await describe(events, generation, start, known)
    pairs = [(level[0], key) for key in sorted(described.inputs if described else ())]
    while level:
        found.is_truncated |= len(pairs) > room
        found.is_truncated |= await _find_writers(generation, pairs[:room], known)
        room = max(0, room - len(pairs))
        writers = sorted({run for each in level for _, run in each.inputs if run and run not in seen})
        if level[0].depth == depth:
            found.goes_deeper = bool(writers)
            break
        taken = writers[: MOST_RUNS - len(seen) if room else 0]
        found.is_truncated |= len(taken) < len(writers)
        seen.update(taken)
        stored = (await generation.runs.load(taken)).values()
        loaded = {run.key: run for run in await as_known(generation, stored, known)}
        level = [Reader(loaded[key], level[0].depth + 1) for key in taken if key in loaded]
        found.readers += level
        lineages = await whole_lineages(generation, list(loaded.values()))
        pairs = [
            (each, key)
            for each in level
            for key in sorted(inputs_in(lineages[each.run.key], each.run.main_asset))
        ]
    return found


async def _find_writers(generation: Generation, pairs: list[tuple[Reader, Key]], known: Window) -> bool:
    """True if there were too many ways to write the inputs to try all."""
    if not pairs:
        return False
    ends = await reading_ends(generation, [reader.run for reader, _ in pairs], known)
    inputs = await generation.assets.summaries({key for _, key in pairs})
    asked = {(key, ends[reader.run.key]) for reader, key in pairs if key in inputs}
    writers, is_cut = await last_writers(generation, asked, await names_of(generation, inputs.values()))
    for reader, key in pairs:
        if key in inputs:
            reader.inputs.append((inputs[key], writers.get((key, ends[reader.run.key]))))
    return is_cut
