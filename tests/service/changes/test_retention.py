"""The log is pruned with the events, but never past a reader."""

from tests.support.changes import hours_ago
from tests.support.events import dataset_event
from wakeline_schemas.subscriptions.model import Destination, Subscription
from wakeline_schemas.times import parse_bound


def test_pruning_stops_at_the_slowest_reader_and_offsets_go_on(recorder):
    store = recorder.stores[0]

    def left_after_pruning(hours=-1, **options):
        recorder.run(
            recorder.backends[0].pruner.prune(parse_bound(hours_ago(hours)), lambda _: None, **options)
        )
        return [entry.offset for entry in recorder.run(store.changes.read(0, 100))]

    recorder.changes_from(dataset_event("a"), dataset_event("b"))
    destinations = (Destination(id="d", endpoint="http://127.0.0.1/never-called"),)
    paused = Subscription(id="s", name="s", enabled=False, destinations=destinations)
    recorder.run(store.deliveries.reconcile(paused))
    recorder.changes_from(dataset_event("c"), dataset_event("d"))
    recorder.run(store.topic.advance(1))
    assert left_after_pruning(hours=1) == left_after_pruning(dry_run=True) == [1, 2, 3, 4]
    assert left_after_pruning() == [2, 3, 4]
    recorder.run(store.topic.advance(3))
    assert left_after_pruning() == [3, 4]
    recorder.run(store.deliveries.forget("s"))
    assert left_after_pruning() == [4]
    recorder.run(store.topic.let_go())
    assert left_after_pruning() == []
    assert [entry.offset for entry in recorder.entries(dataset_event("e"))] == [5]
