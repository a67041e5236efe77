"""The rows by which the fold and the walks know a job's lineage, without reading its runs.

There is one for each distinct lineage of a job, however many runs share it. A long run has a lineage of
its own: one row without edges for its state, and a small row for each distinct statement of its events.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Self

import msgspec

from wakeline_lineage.rules.run import Run
from wakeline_lineage.rules.run_lineage import RunLineage
from wakeline_lineage.structure import EventStructure
from wakeline_schemas.ids import Key, content_key
from wakeline_schemas.times import EventOrder


class StoredLineage(msgspec.Struct, gc=False):
    key: Key
    main_asset: Key
    first: EventOrder  # no later than its first event
    structures: list[Key] = []
    sources: list[Key] = []
    targets: list[Key] = []
    written: list[Key] = []
    size: int = 0  # its edges
    cost: int = 0  # of loading its structures
    # From its runs. An empty rank says that it has none left, and is about to go.
    rank: bytes = b""
    best_run: Key = b""
    last: EventOrder = b""
    last_run: Key = b""
    group: Key = b""  # the baseline's group, if one of its runs is in it
    is_current: bool = False
    # The datasets without a current writer that it wrote last, and whether each is deleted.
    orphan_outputs: dict[Key, bool] = {}
    # How far a fold has come with its edges: counted in their relations, and checked for a last writer.
    counted: int = 0
    checked: int = 0
    # Of a long run's statement: the run, the edge if it is one, and the run's rank when it last met a rival.
    long_run: Key | None = None
    edge: Key | None = None
    contested_at: bytes | None = None

    @classmethod
    def of_run(cls, run: Run, key: Key, lineage: RunLineage) -> Self:
        row = cls(key, run.main_asset, run.first, sorted(lineage.structures))
        row.sources, row.targets = sorted(lineage.out_of), sorted(lineage.into)
        row.written, row.size = sorted(lineage.written), len(lineage.edges)
        row.cost = sum(structure.cost for structure in lineage.structures.values())
        return row

    @property
    def is_open(self) -> bool:
        """Whether a walk enters it going downstream. So dropped temporary tables cost a walk nothing."""
        leads_on = self.long_run is not None and not self.written  # its run's other rows tell
        return self.is_current or leads_on or not all(self.orphan_outputs.values())

    @property
    def is_pending(self) -> bool:
        return self.checked < self.size or self.counted != (self.size if self.is_current else 0)

    @property
    def cost_per_edge(self) -> int:
        """Long names make each relation's assets dear."""
        return 1 if self.long_run else max(1, self.cost // max(1, self.size))

    @property
    def is_obsolete(self) -> bool:
        return not (self.rank or self.is_pending or self.orphan_outputs)

    def include(self, first: EventOrder, last: EventOrder, rank: bytes, run: Key) -> None:
        self.first = min(self.first, first)
        if last > self.last:
            self.last, self.last_run = last, run
        if rank > self.rank:
            self.rank, self.best_run, self.checked = rank, run, 0

    def ends(self) -> tuple[Iterable[Key], Iterable[Key]]:
        """The assets from which a walk enters it: going downstream, and going upstream."""
        return self.sources if self.is_open else (), self.targets if self.is_current else self.orphan_outputs


def statements_of(run: Key, structure: EventStructure, first: EventOrder) -> Iterator[StoredLineage]:
    """What a structure adds to a long run's lineage. Heartbeats that say the same give the same keys."""
    assert structure.main_asset is not None
    row = partial(StoredLineage, main_asset=structure.main_asset, first=first, rank=first, long_run=run)
    own = [structure.key]
    for edge in structure.edges.values():
        if edge.is_data_flow:
            key = content_key(run + edge.key + (edge.mappings_text or "").encode(errors="surrogatepass"))
            written = [edge.target] if edge.type == "writes" else []
            yield row(
                key,
                structures=own,
                sources=[edge.source],
                targets=[edge.target],
                written=written,
                size=1,
                edge=edge.key,
            )
    named: set[Key] = set()
    for asset in structure.assets.values() if structure.level else ():
        # These say which inputs do not feed an output, which no edge tells.
        facets = [
            None if keys is None else sorted(set(keys))
            for keys in (asset.declared_sources, asset.column_sources)
        ]
        if facets != [None, None]:
            yield row(
                content_key(run + asset.key + ascii(facets).encode()), structures=own, targets=[asset.key]
            )
        named.update(asset.column_sources or ())
    for source in sorted(named):
        yield row(column_source_key(run, source), structures=own)


def column_source_key(run: Key, dataset: Key) -> Key:
    """Of the statement that some output of a long run has columns from this dataset."""
    return content_key(run + dataset + b"column source")
