"""Counting stays right, and stays in the indexes, once there are too many events to count one by one."""

from contextlib import closing

from wakeline_store.clock import now
from wakeline_store.stats import counts
from wakeline_store.store import Store


async def test_many_events_are_counted_from_indexes_and_tombstones_nowhere(deployment, monkeypatch):
    monkeypatch.setattr(counts, "_CHEAP_ROWS", 100)
    database, moment = deployment.database, now()
    amounts = {"processed": 2_000, "failed": 5, "pending": 3, "erased": 7}
    database["events"].insert_many(
        {"status": status, "time": moment - n}
        | ({} if status == "erased" else {"jobNamespace": f"ns{n % 2}"})
        for status, amount in amounts.items()
        for n in range(amount)
    )
    with closing(Store(deployment.settings)) as store:
        await store.open()
        database.command("profile", 2)
        totals = await store.counts.totals()
        newest = await store.counts.newest_by_namespace(10)
        first, second = await store.counts.hourly(2), await store.counts.hourly(2)
        database.command("profile", 0)

    assert totals == {"processed": 2_000, "failed": 5, "pending": 3}
    assert newest == {"ns0": moment, "ns1": moment - 1}
    assert sum(hour["processed"] for hour in first.hours) == 2_000
    assert second.counted_at == first.counted_at
    work = list(database["system.profile"].find({"ns": f"{database.name}.events"}))
    assert sum(each.get("docsExamined", 0) for each in work) < 10
    assert 2_000 <= sum(each.get("keysExamined", 0) for each in work) < 2_100, "only the hours are scanned"
