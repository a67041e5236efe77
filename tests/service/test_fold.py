from datetime import UTC, datetime
from types import SimpleNamespace

from tests.support.changes import entries_in
from tests.support.events import new_run_id, parent_facet, run_event
from wakeline_lineage.changes.announcing import MAX_CHANGE_BYTES
from wakeline_schemas import jsontext
from wakeline_service.fold import runner


def test_slow_folds_shrink_and_quick_ones_grow_back(monkeypatch):
    size, clock = runner.FoldSize(), iter([0, 60, 60, 120, *[120] * 40])
    # Only the runner gets this clock: other threads would use up its readings.
    monkeypatch.setattr(runner, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    shares = []
    for _ in range(22):
        with size.timing():
            pass
        shares.append(size.share)
    assert (shares[0], shares[1], shares[-1]) == (1 / 4, 1 / 16, 1)


def test_thousands_of_mapped_tasks_each_announce_their_result(running):
    shared = {
        "time": datetime.now(UTC).isoformat(),
        "run_facets": {"parent": parent_facet("dag", new_run_id())},
    }
    running.produce(
        [run_event("copy", inputs=[f"in{n}"], outputs=[f"out{n}"], **shared) for n in range(1_500)]
    )
    running.drain()
    assert running.get("relations", limit=1)["total"] == 3_001
    results = 0
    for entry in entries_in(running.database):
        assert len(entry.body) < MAX_CHANGE_BYTES
        if (entry.entity_type, entry.event_type) == ("pipeline", "entityUpdated"):
            results += len(jsontext.loads(entry.body)["changeDescription"]["fieldsUpdated"])
    assert results == 1_500
