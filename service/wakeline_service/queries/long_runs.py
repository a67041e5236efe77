"""Loads as much of the lineage of long runs as one step of a walk needs, from their statements."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Literal

from wakeline_lineage.rules.run_lineage import RunLineage
from wakeline_lineage.rules.stored_lineage import StoredLineage, column_source_key
from wakeline_schemas.ids import Key
from wakeline_schemas.times import time_of
from wakeline_store.graph.generation import Generation


class LongRuns:
    def __init__(self, generation: Generation, before: int | None) -> None:
        self.lineages: dict[Key, RunLineage] = defaultdict(RunLineage)
        self.orphan_outputs: dict[Key, dict[Key, bool]] = defaultdict(dict)
        self._generation = generation
        self._before = before

    async def load_at(
        self, runs: list[Key], into: list[Key], out_of: list[Key], limit: int, *, only_open: bool = False
    ) -> tuple[bool, bool]:
        """Whether the limit cut something: at these assets, and beyond the jobs next to them."""

        async def load(
            end: Literal["sources", "targets"], assets: Iterable[Key], most: int = limit
        ) -> list[StoredLineage]:
            if not runs or not (keys := set(assets)):
                return []
            rows = await self._generation.lineages.statements(
                runs, end, keys, most, before=self._before, only_open=only_open
            )
            await self._add(rows)
            return rows

        entering, leaving = await load("targets", into), await load("sources", out_of)
        # Which inputs feed an output takes the job's other side, and all that is said of that output.
        inputs = await load("targets", (row.sources[0] for row in entering if row.written))
        outputs = await load("sources", (row.targets[0] for row in leaving if self._is_read(row)))
        targets = {row.targets[0] for row in (*leaving, *outputs) if not self._is_read(row)}
        most_said = limit + 4 * len(targets)  # each output has its `writes`, its facets and a few `feeds`
        of_outputs = await load("targets", targets, most_said)
        reads = [row for row in (*entering, *leaving, *inputs, *of_outputs) if self._is_read(row)]
        named = (
            await self._generation.lineages.load(
                {column_source_key(row.long_run or b"", row.sources[0]) for row in reads}
            )
            if reads
            else {}
        )
        await self._add(
            [row for row in named.values() if self._before is None or time_of(row.first) < self._before]
        )
        is_cut_beyond = limit in (len(inputs), len(outputs)) or len(of_outputs) == most_said
        return limit in (len(entering), len(leaving)), is_cut_beyond

    async def _add(self, rows: list[StoredLineage]) -> None:
        structures = await self._generation.structures.load(key for row in rows for key in row.structures)
        for row in rows:
            self.lineages[row.long_run or b""].add(
                structures[key] for key in row.structures if key in structures
            )
            self.orphan_outputs[row.long_run or b""].update(row.orphan_outputs)

    def _is_read(self, row: StoredLineage) -> bool:
        edge = self.lineages[row.long_run or b""].edges.get(row.edge or b"")
        return edge is not None and edge.type == "reads"
