"""Through a real mongos. The config server is one of the two shards."""

import secrets
import sys
from contextlib import ExitStack
from functools import partial

import pytest
from pymongo import MongoClient

from tests.support.cases import CASES_FOLDER, Results, lines_of, load_cases
from tests.support.deployment import Deployment
from tests.support.events import run_event
from tests.support.lineage import whole_lineage
from tests.support.replaying import ADD_NAMESPACE, counts, id_of, printed, replay
from tests.support.sample import MENDABLE, SAMPLE
from tests.support.services import Services
from tests.support.waiting import eventually
from wakeline_tools.stack import mongodb
from wakeline_tools.stack.ports import LOOPBACK, free_port, is_listening

pytestmark = pytest.mark.slow

ROLES = {"config": "--configsvr", "second": "--shardsvr"}
# A change stream waits for the idlest shard, which by default writes every 10 seconds.
PARAMETERS = ["--setParameter=enableTestCommands=1", "--setParameter=periodicNoopIntervalSecs=1"]


@pytest.fixture(scope="module")
def ports(own_servers, tmp_path_factory):
    directory = tmp_path_factory.mktemp("cluster")
    ports = {name: free_port() for name in (*ROLES, "router")}
    with ExitStack() as cleanup:
        shards = {}
        for name, role in ROLES.items():
            shards[name] = mongodb.start_mongod(
                directory,
                ports[name],
                name=name,
                replica_set=name,
                cache_gb=0.25,
                options=[role, *PARAMETERS],
            )
            cleanup.callback(shards[name].stop, 0)
        for name, shard in shards.items():
            mongodb.form_replica_set(shard, [ports[name]], name)
        router = mongodb.start_mongos(directory, ports["router"], f"config/{LOOPBACK}:{ports['config']}")
        cleanup.callback(router.stop, 0)
        router.wait_until(lambda: is_listening(ports["router"]))
        with MongoClient(LOOPBACK, ports["router"]) as client:
            client.admin.command("transitionFromDedicatedConfigServer")
            client.admin.command("addShard", f"second/{LOOPBACK}:{ports['second']}", name="second")
        yield ports


@pytest.fixture(scope="module")
def shards(ports):
    with ExitStack() as cleanup:
        yield {name: cleanup.enter_context(MongoClient(mongodb.mongo_url(ports[name]))) for name in ROLES}


@pytest.fixture(scope="module")
def sharded(ports, services, tmp_path_factory):
    cluster = Services(f"mongodb://{LOOPBACK}:{ports['router']}/", services.kafka_bootstrap)
    with Deployment(cluster, tmp_path_factory.mktemp("sharded")) as deployment:
        deployment.database.client.admin.command(
            "enableSharding", deployment.database.name, primaryShard="config"
        )
        assert printed(deployment.cli("migrate", "--shard", "--json"))["sharded"] == [
            "events",
            "chunks",
            "runs1",
        ]
        yield deployment.start()


@pytest.fixture(scope="module")
def unsharded(services, tmp_path_factory):
    with Deployment(services, tmp_path_factory.mktemp("unsharded")) as deployment:
        yield deployment.start()


def send(messages, *deployments):
    for deployment in deployments:
        deployment.produce(messages)
    for deployment in deployments:
        deployment.drain()


def outcomes(deployment):
    events = deployment.all("events")
    return {e["id"]: (e["status"], e.get("error", {}).get("code"), e["assetsCreated"]) for e in events}


def assert_same_answers(sharded, unsharded):
    assert outcomes(sharded) == outcomes(unsharded)
    assert whole_lineage(sharded) == whole_lineage(unsharded)


def test_the_sample_lies_on_both_shards_and_gives_the_same_answers(sharded, unsharded, shards):
    send(SAMPLE * 2, sharded, unsharded)
    assert sharded.get("events")["total"] == len(SAMPLE)
    assert_same_answers(sharded, unsharded)
    for name in ("events", "runs1"):
        held = [shard[sharded.database.name][name].count_documents({}) for shard in shards.values()]
        assert all(held)
        assert sum(held) == unsharded.database[name].count_documents({})


def test_sharding_again_changes_nothing(sharded):
    def layout():
        return list(sharded.database.client.config.collections.find({"_id": {"$regex": "^test-"}}))

    before = layout()
    assert printed(sharded.cli("migrate", "--shard", "--json"))["createdIndexes"] == []
    assert layout() == before
    assert [collection["key"] for collection in before] == [{"_id": "hashed"}] * 3


def test_a_read_after_a_fold_sees_it_although_one_shard_commits_late(sharded, unsharded, shards):
    events = [run_event("late", namespace="slow shard") for _ in range(40)]
    delay = {
        "failCommands": ["commitTransaction"],
        "failInternalCommands": True,
        "blockConnection": True,
        "blockTimeMS": 3_000,
    }
    folds = sharded.database.meta.find_one({"_id": "fence"})["folds"]
    shards["second"].admin.command("configureFailPoint", "failCommand", mode="alwaysOn", data=delay)
    try:
        for deployment in (unsharded, sharded):
            deployment.produce(events)
        # The worker's fold is now committed on the shard with the outbox, and only prepared on the other.
        eventually(lambda: sharded.database.meta.find_one({"_id": "fence"})["folds"] > folds)
        processed = sharded.get("events", jobNamespace="slow shard", status="processed")["total"]
        assert sharded.get("runs", jobNamespace="slow shard")["total"] >= processed > 0
    finally:
        shards["second"].admin.command("configureFailPoint", "failCommand", mode="off")


def test_replay_erasure_and_the_feed_work(sharded, unsharded):
    large = run_event("large", outputs=["erased table"], filler=secrets.token_urlsafe(5_000_000))
    send([*SAMPLE, large], sharded, unsharded)
    assert sharded.database.chunks.count_documents({}) > 1
    assert sharded.get(f"events/{id_of(large)}")["payload"] == large
    for deployment in (sharded, unsharded):
        assert counts(replay(deployment, id_of(MENDABLE), patch=ADD_NAMESPACE)) == (1, 1, 0)
        assert deployment.request("DELETE", f"events/{id_of(large)}").status_code == 204
    assert sharded.database.chunks.count_documents({}) == 0
    assert sharded.all("assets", name="erased table") == []
    assert_same_answers(sharded, unsharded)

    expected = sorted(event["id"] for event in sharded.all("events", status="processed"))
    fed, cursor = [], {}

    def has_all():
        page = sharded.get("events/feed", status="processed", limit=50, **cursor)
        fed.extend(event["id"] for event in page["events"])
        cursor["after"] = page["next"]
        return len(fed) >= len(expected)

    eventually(has_all)
    assert sorted(fed) == expected


def test_the_corpus_and_the_cases_give_the_same_answers(sharded, unsharded, shared, request):
    # One facet holds an integer with more digits than Python reads by default.
    request.addfinalizer(partial(sys.set_int_max_str_digits, sys.get_int_max_str_digits()))
    sys.set_int_max_str_digits(0)
    cases = load_cases()
    corpus = [line for path in CASES_FOLDER.with_name("corpus").glob("*.jsonl") for line in lines_of(path)]
    assert cases
    assert corpus
    send([*corpus, *(line for case in cases for line in case.lines)], sharded, unsharded)
    results = Results(sharded)
    for case in cases:
        expected, actual = results.expected_and_actual(case)
        assert actual == expected, case.name
    assert_same_answers(sharded, unsharded)


def test_a_rebuild_gives_the_same_runs_and_the_next_migrate_shards_them(sharded):
    send(SAMPLE, sharded)
    before = sharded.all("runs"), sharded.all("relations")
    assert printed(sharded.cli("rebuild", "--json"))["events"] > 0
    assert printed(sharded.cli("migrate", "--shard", "--json"))["createdIndexes"] == ["runs2._id_hashed"]
    runs = sharded.database.client.config.collections.find_one({"_id": sharded.database.runs2.full_name})
    assert runs["key"] == {"_id": "hashed"}
    assert (sharded.all("runs"), sharded.all("relations")) == before
