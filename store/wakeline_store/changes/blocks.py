"""The documents of the change log. Each is a block of consecutive entries of one kind, under its last offset.

A block that was written with one entry has no `first`, and its body is that entry's JSON.
"""

import os
from collections.abc import AsyncIterator, Iterable, Iterator

import msgspec

from wakeline_lineage.changes.announcing import Change
from wakeline_schemas.changes.naming import uuid_text
from wakeline_schemas.ids import Key
from wakeline_schemas.limits import MIB
from wakeline_store.mongo.compression import compress, compress_all, decompress
from wakeline_store.mongo.connection import Document
from wakeline_store.slicing import in_slices

# Part of the stored format: a search for an offset looks no further ahead than this.
MOST_ENTRIES = 100

_BLOCK_BYTES = 128 * 1024
_BYTES_PER_INSERT = 2 * MIB

# The asset or failed event, the event that caused it, and the ChangeEvent's JSON.
Item = tuple[Key, Key, bytes]
_decode_items = msgspec.msgpack.Decoder(list[Item]).decode


class Entry(msgspec.Struct, frozen=True, gc=False):
    offset: int
    timestamp_ms: int
    event_type: str
    entity_type: str
    entity_key: Key  # the asset, or the failed event
    body: bytes  # the ChangeEvent's JSON


def items_of(block: Document) -> list[Item]:
    body = decompress(block["body"])
    return _decode_items(body) if "first" in block else [(block["subject"], block.get("cause", b""), body)]


def body_of(block: Document, items: list[Item]) -> bytes:
    """Not yet compressed."""
    return msgspec.msgpack.encode(items) if "first" in block else items[0][2]


def without_start(block: Document, first: int) -> Document:
    """The fields that change when the entries before `first` go."""
    items = items_of(block)[first - block["_id"] - 1 :]
    return {
        "first": first,
        "subject": sorted({item[0] for item in items}),
        "body": compress(body_of(block, items)),
    }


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


async def rendered(changes: Iterable[Change], offset: int, timestamp: int) -> AsyncIterator[list[Document]]:
    """The blocks that follow `offset`, an insert at a time. Their bodies are yet to be `packed`."""
    blocks: list[Document] = []
    items: list[Item] = []
    kind, block_bytes, insert_bytes = ("", "", False), 0, 0
    async for change, change_id in in_slices(zip(changes, _random_ids(), strict=False)):
        next_kind = (change.type, change.entity_type, change.cause.is_indirect)
        if items and (next_kind != kind or len(items) == MOST_ENTRIES or block_bytes >= _BLOCK_BYTES):
            blocks.append(_block(offset, timestamp, kind, items))
            items, block_bytes, insert_bytes = [], 0, insert_bytes + block_bytes
            if insert_bytes >= _BYTES_PER_INSERT:
                yield blocks
                blocks, insert_bytes = [], 0
        body = change.render(change_id, timestamp)
        items.append((change.entity_key, change.cause.event, body))
        kind, offset, block_bytes = next_kind, offset + 1, block_bytes + len(body)
    if items:
        yield [*blocks, _block(offset, timestamp, kind, items)]


async def packed(blocks: list[Document]) -> list[Document]:
    bodies = await compress_all([block["body"] for block in blocks])
    return [block | {"body": body} for block, body in zip(blocks, bodies, strict=True)]


def _block(last: int, timestamp: int, kind: tuple[str, str, bool], items: list[Item]) -> Document:
    event_type, entity_type, is_indirect = kind
    block: Document = {
        "_id": last,
        "timestamp": timestamp,
        "eventType": event_type,
        "entityType": entity_type,
    }
    if len(items) == 1:
        block["subject"], block["cause"], _ = items[0]
    else:
        block["first"], block["subject"] = last + 1 - len(items), sorted({item[0] for item in items})
        if is_indirect:
            block["cause"] = sorted({item[1] for item in items})
    if is_indirect:
        block["indirect"] = True
    block["body"] = body_of(block, items)
    return block


def _random_ids() -> Iterator[str]:
    while True:
        chance = os.urandom(1_024)  # a system call for each id would cost as much as the rest of rendering
        yield from (uuid_text(chance[start : start + 16], "4") for start in range(0, len(chance), 16))
