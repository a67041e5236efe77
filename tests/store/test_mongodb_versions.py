"""A MongoDB that lacks what we use is named as the cause, and is not taken for an outage."""

import pytest
from aiohttp.test_utils import make_mocked_request
from pymongo import MongoClient, common
from pymongo.errors import OperationFailure

from tests.support.deployment import Deployment
from wakeline_api.errors import as_api_error
from wakeline_store.mongo import connection
from wakeline_tools.stack import mongodb
from wakeline_tools.stack.ports import free_port


@pytest.fixture
def stack(services, tmp_path):
    with Deployment(services, tmp_path, kafka_bootstrap=None) as deployment:
        deployment.database["things"].insert_one({})
        yield deployment


def test_an_older_version_is_refused_before_anything_is_written(stack, monkeypatch):
    build = stack.database.command("buildInfo")
    major, minor, *_ = build["versionArray"]
    monkeypatch.setattr(connection, "OLDEST_VERSION", (major, minor + 1))
    refused = stack.cli("rebuild")
    assert refused.returncode == 1
    assert f"MongoDB is version {build['version']}, and wakeline needs" in refused.stderr
    assert stack.database.list_collection_names() == ["things"]

    monkeypatch.setattr(connection, "OLDEST_VERSION", (major, minor))
    assert stack.cli("rebuild").returncode == 0


def test_a_version_that_the_driver_refuses_is_named_too(stack, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(common, "MIN_SUPPORTED_WIRE_VERSION", 1_000)
        refused = stack.cli("rebuild")
    assert (refused.returncode, "needs MongoDB 5.2 or later" in refused.stderr) == (1, True)


def test_an_unknown_operator_is_no_outage(stack):
    def error_of(stage):
        with pytest.raises(OperationFailure) as raised:
            stack.database["things"].aggregate([stage])
        return raised.value

    for stage in (
        {"$future": {}},
        {"$group": {"_id": None, "a": {"$future": 1}}},
        {"$project": {"a": {"$future": 1}}},
        {"$addFields": {"a": {"$future": 1}}},
        {"$match": {"a": {"$future": 1}}},
        {"$match": {"$future": 1}},
    ):
        error = error_of(stage)
        reply = as_api_error(error, make_mocked_request("GET", "/"))
        assert (reply.status, reply.headers) == (500, {}), stage
        assert "needs MongoDB 5.2 or later" in reply.message
    assert not connection.is_unsupported(error_of({"$match": {"a": {"$in": 1}}}))


def test_the_local_mongodb_does_without_the_caches_that_crash_on_some_kernels(
    own_servers, tmp_path, monkeypatch
):
    monkeypatch.setenv("GLIBC_TUNABLES", "glibc.pthread.rseq=0")  # as MongoDB's guides advise
    port = free_port()
    daemon = mongodb.start_mongod(tmp_path, port)
    try:
        mongodb.form_replica_set(daemon, [port])
        with MongoClient(mongodb.mongo_url(port)) as client:
            assert not client.admin.command("serverStatus").get("tcmalloc", {}).get("usingPerCPUCaches")
    finally:
        daemon.stop(timeout_seconds=0)
