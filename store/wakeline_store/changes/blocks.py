"""The documents of the change log. Each is a block of consecutive entries of one kind, under its last offset.

A fold only numbers its changes: the block has a `seed` for their ids, and holds the differences that
they tell of. Whoever reads it renders them. Other blocks hold rendered JSON: a single entry's if there
is no `first`.
"""

import os
from typing import Any, NamedTuple

import msgspec

from wakeline_lineage.changes.announcing import Announcement, AssetDiff, Cause, Change, changes_of
from wakeline_schemas.changes.naming import ENTITY_TYPES, uuid_text
from wakeline_schemas.ids import Key, content_key
from wakeline_schemas.limits import MIB
from wakeline_store.mongo.codec import packed, unpacked
from wakeline_store.mongo.compression import compress, decompress
from wakeline_store.mongo.connection import Document

# Part of the stored format: a search for an offset looks no further ahead than this.
MOST_ENTRIES = 100

_BLOCK_BYTES = 1 * MIB  # once rendered
# Rendering cuts a change to its limit, which a larger difference needs before it is stored.
_LARGEST_DIFF_BYTES = 128 * 1024

# The asset or failed event, the event that caused it, and the ChangeEvent's JSON.
Item = tuple[Key, Key, bytes]
_decode_items = msgspec.msgpack.Decoder(list[Item]).decode


class _Kind(NamedTuple):
    event_type: str
    entity_type: str
    is_indirect: bool
    is_rendered: bool


class Entry(msgspec.Struct, frozen=True, gc=False):
    offset: int
    timestamp_ms: int
    event_type: str
    entity_type: str
    entity_key: Key  # the asset, or the failed event
    body: bytes  # the ChangeEvent's JSON


def items_of(block: Document) -> list[Item]:
    if "seed" not in block:
        body = decompress(block["body"])
        return (
            _decode_items(body) if "first" in block else [(block["subject"], block.get("cause", b""), body)]
        )
    groups = unpacked(block["body"], list[tuple[AssetDiff, list[Announcement]]])
    changes = [change for diff, announcements in groups for change in changes_of(diff, announcements)]
    offsets = range(block["_id"] + 1 - len(changes), block["_id"] + 1)
    return [
        _item(change, block["seed"] + at.to_bytes(8), block["timestamp"])
        for at, change in zip(offsets, changes, strict=True)
    ]


def rewritten(block: Document, items: list[Item]) -> Document:
    """The update that leaves the block with these items, rendered."""
    body = msgspec.msgpack.encode(items) if "first" in block else items[0][2]
    return {"$set": {"body": compress(body)}, "$unset": {"seed": ""}}


def without_start(block: Document, first: int) -> Document:
    """The update by which the entries before `first` go."""
    items = items_of(block)[first - block["_id"] - 1 :]
    update = rewritten(block, items)
    update["$set"] |= {"first": first, "subject": sorted({item[0] for item in items})}
    return update


def first_offset(block: Document) -> int:
    first: int = block["first"] if "first" in block else block["_id"]
    return first


def entries_of(block: Document) -> list[Entry]:
    """Counted from the end, since blanking beside a prune can put back items from before `first`."""
    last = block["_id"]
    first = first_offset(block)
    about = (block["timestamp"], block["eventType"], block["entityType"])
    return [
        Entry(offset, *about, entity_key, body)
        for offset, (entity_key, _, body) in enumerate(items_of(block)[first - last - 1 :], first)
    ]


def holding(after: int, up_to: int) -> Document:
    """The blocks with an entry in this range of offsets."""
    reaching_back = [{"_id": {"$lte": up_to}}, {"first": {"$lte": up_to}}]
    return {"_id": {"$gt": after, "$lt": up_to + MOST_ENTRIES}, "$or": reaching_back}


class BlockWriter:
    """Numbers changes, and gathers them in blocks."""

    def __init__(self, offset: int, timestamp: int) -> None:
        self.offset = offset
        self._timestamp = timestamp
        self._blocks: list[Document] = []
        self._kind: _Kind = _Kind("", "", False, False)
        self._about: list[tuple[Key, Key]] = []  # each entry's entity and cause
        self._content: list[Any] = []
        self._bytes = 0

    def add(self, diff: AssetDiff, announcements: list[Announcement]) -> None:
        weight = diff.weight
        if weight > _LARGEST_DIFF_BYTES:
            for change in changes_of(diff, announcements):
                self.add_rendered(change)
            return
        for each in announcements:
            self._enter(
                _Kind(each.type, ENTITY_TYPES[diff.name[0]], each.cause.is_indirect, False),
                diff.key,
                each.cause,
                weight,
            )
            if not self._content or self._content[-1][0] is not diff:
                self._content.append((diff, []))
            self._content[-1][1].append(each)

    def add_rendered(self, change: Change) -> None:
        item = _item(change, os.urandom(16), self._timestamp)
        self._enter(
            _Kind(change.type, change.entity_type, change.cause.is_indirect, True),
            item[0],
            change.cause,
            len(item[2]),
        )
        self._content.append(item)

    def finish(self) -> list[Document]:
        if self._about:
            kind, first = self._kind, self.offset + 1 - len(self._about)
            block: Document = {"_id": self.offset, "first": first, "timestamp": self._timestamp}
            block |= {
                "eventType": kind.event_type,
                "entityType": kind.entity_type,
                "body": packed(self._content),
            }
            block["subject"] = sorted({entity for entity, _ in self._about})
            if kind.is_indirect:
                block |= {"indirect": True, "cause": sorted({cause for _, cause in self._about})}
            if not kind.is_rendered:
                block["seed"] = os.urandom(16)
            self._blocks.append(block)
            self._about, self._content, self._bytes = [], [], 0
        return self._blocks

    def _enter(self, kind: _Kind, entity: Key, cause: Cause, weight: int) -> None:
        if kind != self._kind or len(self._about) == MOST_ENTRIES or self._bytes >= _BLOCK_BYTES:
            self.finish()
        self._kind, self.offset, self._bytes = kind, self.offset + 1, self._bytes + weight
        self._about.append((entity, cause.event))


def _item(change: Change, seed: bytes, timestamp: int) -> Item:
    return change.entity_key, change.cause.event, change.render(uuid_text(content_key(seed), "4"), timestamp)
