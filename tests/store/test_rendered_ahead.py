import asyncio

import pytest

from wakeline_lineage.changes.announcing import Announcement, AssetDiff, Cause
from wakeline_lineage.changes.snapshot import AssetSnapshot
from wakeline_store.changes import blocks, rendered_ahead
from wakeline_store.changes.blocks import BlockWriter, entries_of


@pytest.fixture
def written():
    writer = BlockWriter(0, 1_000)
    for number in range(150):
        snapshot = AssetSnapshot(False, None, "about", [], [], [])
        diff = AssetDiff(number.to_bytes(16), ("dataset", "db", f"t{number}"), None, snapshot, True)
        writer.add(diff, [Announcement("entityCreated", Cause(bytes(16), "producer"), 1, 1)])
    return writer.finish()


async def rendered(written):
    ahead = rendered_ahead.RenderedAhead()
    ahead.start(written)
    await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})
    return ahead


async def test_the_entries_are_the_same_and_are_not_rendered_again(written, monkeypatch):
    ahead = await rendered(written)
    monkeypatch.delattr(rendered_ahead, "entries_of")
    assert [*map(ahead.entries_of, written)] == [*map(entries_of, written)]


async def test_a_block_that_was_blanked_meanwhile_is_read_as_it_is_stored(written):
    ahead, block = await rendered(written), written[0]
    update = blocks.rewritten(block, [(entity, cause, b"{}") for entity, cause, _ in blocks.items_of(block)])
    blanked = {name: value for name, value in block.items() if name not in update["$unset"]} | update["$set"]
    assert {entry.body for entry in ahead.entries_of(blanked)} == {b"{}"}
