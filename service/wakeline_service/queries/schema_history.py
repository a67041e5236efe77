"""The schemas that a dataset has had. One changes only in the eyes of one reporter."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import groupby
from operator import attrgetter, itemgetter

from wakeline_lineage.rules.occurrence import SeenRange
from wakeline_lineage.rules.schemas import SchemaSource, columns_from
from wakeline_lineage.structure import Column, columns_in
from wakeline_schemas.ids import Key, content_key
from wakeline_schemas.times import EventOrder, time_of
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.window import Window

Reporter = tuple[Key | None, str]


@dataclass(slots=True)
class SchemaVersion:
    columns: list[Column]
    first: EventOrder
    last: EventOrder
    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    retyped: list[tuple[str, str | None, str | None]] = field(default_factory=list)
    reporters: set[Reporter] = field(default_factory=set)


@dataclass(slots=True)
class _Stretch:
    """For so long, one reporter gave one schema."""

    reporter: Reporter
    text: str
    first: EventOrder
    last: EventOrder
    previous: "_Stretch | None"


async def schema_history(generation: Generation, *names: Key) -> list[SchemaVersion] | None:
    """Of one dataset, or of several names of the same data together."""
    seen_ranges = await generation.history.seen_ranges(await generation.structures.naming(names))
    if not seen_ranges:
        return None
    structures = await generation.structures.load(seen_ranges)
    texts: dict[Reporter, dict[Key, str]] = defaultdict(dict)
    partials = defaultdict(list)
    named = (
        (each, each.assets[key])
        for each in structures.values()
        for key in sorted(names)
        if key in each.assets
    )
    for structure, asset in named:
        for side, text in asset.full_schemas().items():
            texts[structure.main_asset, side][structure.key] = text
        if asset.schema_text is not None and "partialSchema" in asset.values:
            digest = content_key(asset.schema_text.encode())
            partials[asset.key].append(SchemaSource(seen_ranges[structure.key].last, digest, structure.key))
    if partials and not texts:
        key, partial = max(partials.items(), key=lambda item: (max(item[1]), item[0]))
        first = min(seen_ranges[each.structure].first for each in partial)
        columns = columns_from(key, None, sorted(partial), structures)
        return [SchemaVersion(columns, first, max(partial).order, [column.name for column in columns])]
    stretches = []
    for reporter, own in texts.items():
        previous = None
        for text, points in groupby(await timeline(generation, own, seen_ranges), itemgetter(1)):
            orders = [order for order, _ in points]
            stretches.append(previous := _Stretch(reporter, text, orders[0], orders[-1], previous))
    return _versions(sorted(stretches, key=attrgetter("first", "reporter")))


async def timeline(
    generation: Generation, texts: dict[Key, str], seen_ranges: dict[Key, SeenRange]
) -> list[tuple[EventOrder, str]]:
    """Enough of these structures' events to show each change. Rows are read only where two texts overlap."""
    points = [(order, text) for key, text in texts.items() for order in _ends(seen_ranges[key])]
    firsts = {text: order for order, text in sorted(points, reverse=True)}
    lasts = {text: order for order, text in sorted(points)}
    overlaps, reached = list[EventOrder](), b""
    for text in sorted(firsts, key=firsts.__getitem__):
        if firsts[text] < reached:
            overlaps += [firsts[text], min(reached, lasts[text])]
        reached = max(reached, lasts[text])
    if overlaps:
        history, start, end = generation.history, time_of(min(overlaps)), time_of(max(overlaps)) + 1
        within = await history.of_structures([(list(texts), Window(start, end))])
        points += [(each.order, texts[each.structure]) for each in within]
        for beside in (
            await history.latest(texts, Window(end=start)),
            await history.earliest(texts, Window(start=end)),
        ):
            points += [(order, texts[key]) for key, order in beside.items()]
    return sorted(points)


def _ends(seen: SeenRange) -> tuple[EventOrder, EventOrder]:
    return seen.first, seen.last


def _versions(stretches: list[_Stretch]) -> list[SchemaVersion]:
    """A schema or a change that several reporters see is listed once."""
    versions: list[SchemaVersion] = []
    by_text: dict[str, SchemaVersion] = {}
    by_change: dict[tuple[str, str], SchemaVersion] = {}
    for stretch in stretches:
        previous = stretch.previous
        version = by_change.get((previous.text, stretch.text)) if previous else by_text.get(stretch.text)
        if version is None or stretch.reporter in version.reporters:
            version = SchemaVersion(columns_in(stretch.text), stretch.first, stretch.last)
            if previous or not versions:
                _note_differences(version, columns_in(previous.text if previous else None))
            if previous:
                by_change[previous.text, stretch.text] = version
            by_text[stretch.text] = version
            versions.append(version)
        version.last = max(version.last, stretch.last)
        version.reporters.add(stretch.reporter)
    return versions


def _note_differences(version: SchemaVersion, before: list[Column]) -> None:
    old, new = ({column.name: column.type for column in columns} for columns in (before, version.columns))
    version.added = [name for name in new if name not in old]
    version.removed = [name for name in old if name not in new]
    version.retyped = [(name, old[name], new[name]) for name in new if name in old and old[name] != new[name]]
