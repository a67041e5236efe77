"""Each dataset's last writer."""

from collections.abc import Iterable, Mapping

from wakeline_lineage.rules.run import Run
from wakeline_lineage.rules.run_lineage import RunLineage
from wakeline_schemas.ids import Key


def last_writers(runs: Iterable[Run], lineages: Mapping[Key, RunLineage]) -> dict[Key, Run]:
    """The best of these runs for each dataset that they write."""
    best_of_lineage = {run.lineage: run for run in sorted(runs, key=Run.writer_rank)}
    writers: dict[Key, Run] = {}
    for run in sorted(best_of_lineage.values(), key=Run.writer_rank):
        if run.lineage is not None:
            writers |= dict.fromkeys(lineages[run.lineage].written, run)
    return writers
