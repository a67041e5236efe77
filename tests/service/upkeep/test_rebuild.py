import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.deployment import Deployment
from tests.support.events import at, dataset, run_event, schema_facet
from tests.support.lineage import whole_lineage
from tests.support.waiting import eventually


def nightly(first, count):
    return [
        run_event(
            f"job{number % 10}",
            "FAIL" if number % 7 == 0 else "COMPLETE",
            time=at(number),
            inputs=[f"table{number % 10}"],
            outputs=[dataset(f"table{number % 10 + 1}", schema=schema_facet(f"day{number // 500}"))],
        )
        for number in range(first, first + count)
    ]


def state_of(deployment):
    return deployment.database.meta.find_one({"_id": "state"})


def test_a_rebuild_under_live_ingest_gives_the_same_graph_and_never_shows_half(running, services, tmp_path):
    sent = nightly(0, 2_500)
    running.produce(sent)
    running.drain()
    edges = {relation["id"] for relation in running.all("relations")}
    start = running.all("assets", name="table0")[0]["id"]
    done = threading.Event()

    def keep_sending():
        while not done.wait(0.1):
            sent.extend(batch := nightly(len(sent), 10))
            running.produce(batch)

    def keep_reading():
        seen = []
        while not done.is_set():
            seen.append({edge["id"] for edge in running.get("graph", asset=start, depth=20)["edges"]})
        return seen

    with ThreadPoolExecutor() as pool:
        sending, reading = pool.submit(keep_sending), pool.submit(keep_reading)
        try:
            result = running.cli("rebuild")
        finally:
            done.set()
    sending.result()
    assert result.returncode == 0, result.stderr
    assert len(sent) > 2_500
    assert reading.result()
    assert all(seen == edges for seen in reading.result())
    running.drain()
    assert state_of(running)["generation"] == 2
    assert "assets1" not in running.database.list_collection_names()

    with Deployment(services, tmp_path / "calm") as calm:
        calm.start().produce(sent)
        calm.drain()
        assert whole_lineage(running) == whole_lineage(calm)
        listed = [[event["assetsCreated"] for event in each.all("events")] for each in (running, calm)]
        assert listed[0] == listed[1]


@pytest.mark.slow
def test_a_killed_rebuild_goes_on_where_it_stopped_and_mends_damage(running):
    running.produce(nightly(0, 6_000))
    running.drain()
    expected = whole_lineage(running)
    running.database.relations1.delete_many({})

    process = subprocess.Popen([sys.executable, "-m", "wakeline", "rebuild"], env=running.env)
    try:
        eventually(lambda: any(state_of(running).get("checkpoint", b"")))
    finally:
        process.kill()
        process.wait()
    assert running.cli("prune", "--before", "2030-01-01").returncode == 1
    running.expire_lease("upkeep")

    result = eventually(lambda: (attempt := running.cli("rebuild", "--json")).returncode == 0 and attempt)
    assert 0 < json.loads(result.stdout)["events"] < 6_000
    assert whole_lineage(running) == expected
