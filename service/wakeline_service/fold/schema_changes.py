"""The changes of columns that a fold has to announce."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from wakeline_lineage.rules.schemas import SchemaSource, columns_from, loosely
from wakeline_lineage.rules.state import AssetState
from wakeline_lineage.structure import Column, columns_in
from wakeline_schemas import jsontext
from wakeline_schemas.ids import Key, relation_key
from wakeline_service.fold.batch import FoldBatch
from wakeline_store.slicing import in_slices

# The columns before and after, as text.
Step = tuple[str | None, str | None]


class _Change(NamedTuple):
    """Two successive full schemas from one reporter."""

    new: SchemaSource
    old: SchemaSource
    side: str
    reporter: Key

    @property
    def digests(self) -> tuple[Key, Key]:
        return self.old.digest, self.new.digest


class SchemaChanges:
    def __init__(self, batch: FoldBatch) -> None:
        self._batch = batch
        self._changes: dict[Key, list[_Change]] = defaultdict(list)

    async def find(self) -> set[Key]:
        """The datasets of which some reporter now gives another schema. They are loaded."""
        batch = self._batch
        async for key, relation in in_slices(batch.relations.states.items()):
            if len(relation.schemas) > 1:
                known = earlier.reported_schemas() if (earlier := batch.relations.before(key)) else []
                dataset = relation.source if relation.type == "reads" else relation.target
                self._note(dataset, key, relation.type, known, relation.reported_schemas())
        async for key, asset in in_slices(batch.assets.states.items()):
            if len(asset.declared_schemas) > 1:
                known = before.declared_schemas if (before := batch.assets.before(key)) else []
                self._note(key, key, "declares", known, asset.declared_schemas)
        await batch.assets.load(self._changes)
        befores = [before for key in self._changes if (before := batch.assets.before(key))]
        await batch.load_structures(
            [
                *(s.structure for each in self._changes.values() for c in each for s in (c.old, c.new)),
                *(before.schema.structure for before in befores if before.schema and before.schema.digest),
            ]
        )
        reporters = {before.key: self._last_reporter(before) for before in befores}
        await batch.relations.load(filter(None, reporters.values()))
        for before in befores:
            self._leave_out_repeats(before, reporters[before.key])
        return {key for key, changes in self._changes.items() if changes}

    def steps(self, before: AssetState | None, asset: AssetState) -> list[Step]:
        """At least one. The last ends with the columns for the entity."""
        now = self._columns(asset, asset)
        if before is None:
            return [(_text(now), _text(now))]
        had_full, has_full = (bool(each.schema and each.schema.digest) for each in (before, asset))
        if had_full and has_full and (steps := list(self._reported(asset))):
            return steps
        if asset.schema and not has_full and asset.schema != before.schema:  # the facet was deleted
            return [(_text(self._columns(before, before)), _text(now))]
        if not had_full:
            old = self._columns(before, before)
        elif _partial_digests(before) != _partial_digests(asset):
            old = self._columns(asset, before)
        else:
            old = now
        # What is left can add a column or a description, and takes nothing away.
        known = {loosely(column.name): column.description for column in old}
        kept = [
            column._replace(description=column.description and known[loosely(column.name)])
            for column in now
            if loosely(column.name) in known
        ]
        return [(_text(now if old == now else kept), _text(now))]

    def _note(
        self, dataset: Key, reporter: Key, side: str, known: list[SchemaSource], now: list[SchemaSource]
    ) -> None:
        """A late event changes nothing."""
        successive = [*known[-1:], *(each for each in now if not known or each.order > known[-1].order)]
        for old, new in pairwise(successive):
            if old.digest != new.digest:
                self._changes[dataset].append(_Change(new, old, side, reporter))

    def _last_reporter(self, asset: AssetState) -> Key | None:
        """The relation whose job gave the latest full schema."""
        structure = self._batch.structures.get(asset.schema.structure) if asset.schema else None
        if structure is None or structure.main_asset in (None, asset.key):
            return None
        job = structure.main_asset or b""
        if "writes" in structure.assets[asset.key].full_schemas():
            return relation_key("writes", job, asset.key)
        return relation_key("reads", asset.key, job)

    def _leave_out_repeats(self, before: AssetState, last_reporter: Key | None) -> None:
        """When a writer drops a column, each reader sees the same change after it. Once is enough."""
        relation = self._batch.relations.before(last_reporter) if last_reporter else None
        sources = relation.schemas if relation else before.declared_schemas
        told = {tuple(each.digest for each in sources[-2:]): {last_reporter or before.key}}
        fresh = []
        for change in sorted(self._changes[before.key]):
            reporters = told.get(change.digests)
            if reporters is None or change.reporter in reporters:
                fresh.append(change)
                told.pop(change.digests[::-1], None)
                told[change.digests] = set()
            told[change.digests].add(change.reporter)
        self._changes[before.key] = fresh

    def _reported(self, asset: AssetState) -> Iterator[Step]:
        for change in self._changes.get(asset.key, ()):
            structures = [self._batch.structures.get(each.structure) for each in (change.old, change.new)]
            texts = [each.assets[asset.key].full_schemas()[change.side] for each in structures if each]
            if len(texts) == 2:  # else the earlier one was removed
                documented = self._documented(asset)
                old, new = (
                    [
                        column._replace(
                            description=column.description or documented.get(loosely(column.name))
                        )
                        for column in columns_in(text)
                    ]
                    for text in texts
                )
                yield _text(old), _text(new)

    def _documented(self, asset: AssetState) -> dict[str, str | None]:
        columns = columns_from(asset.key, None, asset.live_partials(), self._batch.structures)
        return {loosely(column.name): column.description for column in columns}

    def _columns(self, full_of: AssetState, partial_of: AssetState) -> list[Column]:
        return columns_from(full_of.key, full_of.schema, partial_of.live_partials(), self._batch.structures)


def _partial_digests(asset: AssetState) -> set[Key]:
    return {each.digest for each in asset.partial_schemas}


def _text(columns: list[Column]) -> str | None:
    return jsontext.dumps([tuple(column) for column in columns]).decode() if columns else None
