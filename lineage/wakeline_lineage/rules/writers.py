"""Each dataset's last writer."""

from collections.abc import Awaitable, Callable, Iterable

from wakeline_lineage.rules.run import Run
from wakeline_lineage.rules.run_lineage import RunLineage, lineage_key
from wakeline_lineage.rules.state import Writer
from wakeline_schemas.ids import Key

LineageLoader = Callable[[Iterable[Iterable[Key]]], Awaitable[dict[Key, RunLineage]]]


async def last_writers(lineages_of: LineageLoader, runs: Iterable[Run]) -> dict[Key, Writer]:
    """The best of these runs for each dataset that they write."""
    best_of_lineage: dict[frozenset[Key], tuple[bytes, Run]] = {}
    for run in runs:
        if run.level:
            structures, rank = frozenset(run.structures), run.writer_rank()
            if structures not in best_of_lineage or rank > best_of_lineage[structures][0]:
                best_of_lineage[structures] = (rank, run)
    lineages = await lineages_of(best_of_lineage)
    writers: dict[Key, Writer] = {}
    for rank, run in sorted(best_of_lineage.values(), key=lambda best: best[0]):
        writer = Writer(rank, run.key, run.main_asset, sorted(run.structures))
        writers |= dict.fromkeys(lineages[lineage_key(run.structures)].written, writer)
    return writers
