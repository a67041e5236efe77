from tests.support.replaying import printed


def test_migrate_creates_just_the_indexes_that_are_missing(deployment):
    assert "chunks.event_1" in printed(deployment.cli("migrate", "--json"))["createdIndexes"]
    deployment.database.chunks.drop_index("event_1")
    deployment.database.meta.update_one({"_id": "state"}, {"$set": {"builtWith.derivation": 0}})
    assert deployment.cli("migrate").stdout.splitlines() == [
        "Created the index chunks.event_1.",
        "The database has format 5 and all its indexes.",
        "A rebuild is due. Run `wakeline rebuild`.",
    ]
    assert printed(deployment.cli("migrate", "--json"))["createdIndexes"] == []

    refused = deployment.cli("migrate", "--shard")
    assert (refused.returncode, "mongos" in refused.stderr) == (1, True)


def test_a_newer_format_is_refused_and_left_as_it_is(deployment):
    deployment.database.meta.insert_one({"_id": "format", "version": 1_000})
    result = deployment.cli("migrate")
    assert (result.returncode, "Upgrade wakeline" in result.stderr) == (1, True)
    assert deployment.database.list_collection_names() == ["meta"]
