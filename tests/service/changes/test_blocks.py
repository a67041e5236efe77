"""Entries are stored in blocks, which no reader may notice."""

import json

import pytest

from tests.support.events import dataset, dataset_event, encode, facet, job_event
from wakeline_lineage.parse.parser import event_id_of
from wakeline_schemas.ids import parse_event_id
from wakeline_schemas.subscriptions.model import Subscription
from wakeline_service.subscriptions.backlog import Backlog
from wakeline_store.changes.blocks import items_of
from wakeline_store.changes.log import OffsetRange

TABLES, TOTAL = 250, 254
EDGES = [0, 1, 99, 100, 101, 249, 250, 251, 253, TOTAL]


def described(number):
    return dataset_event(dataset(f"t{number:03}", documentation=facet(description=f"about {number:03}")))


@pytest.fixture(scope="module")
def log(recorder):
    """Three blocks of tables, one of pipelines, and one table alone."""
    recorder.changes_from(*map(described, range(TABLES)), *(job_event(name) for name in "abc"))
    recorder.changes_from(dataset_event("last"))
    return recorder.stores[0].changes


def offsets(entries):
    return [entry.offset for entry in entries]


def test_a_fold_stores_few_documents(recorder, log):
    async def last_offsets():
        return await log.collection.distinct("_id")

    assert recorder.run(last_offsets()) == [100, 200, 250, 253, 254]
    names = [
        json.loads(json.loads(entry.body)["entity"])["name"] for entry in recorder.run(log.read(0, 1_000))
    ]
    assert names == [*(f"t{number:03}" for number in range(TABLES)), "a", "b", "c", "last"]


@pytest.mark.parametrize("after", EDGES)
def test_any_stretch_is_read_and_counted_exactly(recorder, log, after):
    for up_to in EDGES:
        wanted = list(range(after + 1, up_to + 1))
        assert offsets(recorder.run(log.find(OffsetRange(after, up_to), 120))) == wanted[:120]
        assert (
            offsets(recorder.run(log.find(OffsetRange(after, up_to), 120, newest_first=True)))
            == wanted[::-1][:120]
        )
        assert recorder.run(log.count(OffsetRange(after, up_to))) == len(wanted)
        pipelines = recorder.run(log.count(OffsetRange(after, up_to, {"entityType": "pipeline"})))
        assert pipelines == len({251, 252, 253}.intersection(wanted))
    assert sorted(recorder.run(log.at({after, after + 1}))) == [
        n for n in (after, after + 1) if 0 < n <= TOTAL
    ]


def test_pages_and_backlogs(recorder, log):
    page, total = recorder.run(log.page({"entityCreated": ["table"]}, 0, None, 248, 3))
    assert (offsets(page), total) == ([249, 250, 254], 251)
    backlog = Backlog(
        recorder.stores[0].changes,
        recorder.stores[0].generations,
        Subscription(id="s", name="s", resource="table"),
        150,
        253,
    )
    count, window = recorder.run(backlog.relevant(3, 49, without={10, 200, 252}))
    assert (count, offsets(window)) == (99, [201, 199, 198])


def test_erasing_blanks_one_entry_of_a_block(recorder, ns):
    events = [
        dataset_event(dataset(name, ns, documentation=facet(description=f"on {name}"))) for name in "xyz"
    ]
    before = recorder.entries(*events)
    recorder.run(recorder.backends[0].remover.erase(parse_event_id(event_id_of(encode(events[1])))))
    after = recorder.run(recorder.stores[0].changes.read(before[0].offset - 1, 3))
    assert (after[0], after[2]) == (before[0], before[2])
    assert b"on y" in before[1].body
    assert b"on y" not in after[1].body


def test_pruning_can_end_inside_a_block(recorder, log):
    assert recorder.run(log.prune(2**60, 120)) == 120
    assert recorder.run(log.prune(2**60, 199, dry_run=True)) == 79
    assert offsets(recorder.run(log.read(0, 2))) == [121, 122]
    assert recorder.run(log.prune(2**60, 199)) == 79
    assert offsets(recorder.run(log.read(0, 2))) == [200, 201]
    assert recorder.run(log.at({199, 200})).keys() == {200}


def test_a_pruned_entry_leaves_nothing_in_its_block(recorder, ns):
    bad = [f"{ns} is not JSON {number}".encode() for number in range(2)]
    first, second = recorder.entries(*bad)
    log = recorder.stores[0].changes
    recorder.run(log.prune(2**60, first.offset))

    async def what_is_left():
        return await log.collection.find().to_list(None)

    [block] = recorder.run(what_is_left())
    assert (block["subject"], [body for *_, body in items_of(block)]) == ([second.entity_key], [second.body])
    assert recorder.run(log.read(0, 2)) == [second]
