"""The forms in which MongoDB says that its disk is full."""

import pytest
from pymongo.errors import AutoReconnect, BulkWriteError, OperationFailure, WriteConcernError, WriteError

from wakeline_store.mongo.connection import describe, is_passing

DUPLICATE = {"code": 11000, "errmsg": 'dup key: { name: "No space left on device" }'}


def failure(code, message, kind=OperationFailure):
    return kind(message, code, {"code": code, "errmsg": message})


def bulk(*writes, concerns=()):
    return BulkWriteError({"writeErrors": list(writes), "writeConcernErrors": list(concerns)})


@pytest.mark.parametrize(
    "error",
    [
        OperationFailure("available disk space is less than required minimum", 14031),
        failure(8, "28: No space left on device"),
        failure(8, "122: Disk quota exceeded"),
        failure(371, "User writes blocked, reason: DiskUseThresholdExceeded", WriteError),
        failure(8000, "you are over your space quota, using 513 MB of 512 MB"),
        failure(14031, "", WriteConcernError),
        bulk(DUPLICATE, {"code": 14031}),
        bulk(DUPLICATE, {"code": 1, "errmsg": "28: No space left on device"}),
        bulk(concerns=[{"code": 14031}]),
    ],
)
def test_a_full_disk_is_named_and_waited_out(error):
    assert describe(error).startswith("MongoDB's disk is full.")
    assert is_passing(error)


@pytest.mark.parametrize(
    "error",
    [
        AutoReconnect("connection closed"),
        failure(371, "User writes blocked, reason: Unspecified"),
        failure(*DUPLICATE.values()),
        bulk(DUPLICATE),
        bulk({"code": 2, "errmsg": "bad value", "op": {"jobName": "No space left on device"}}),
    ],
)
def test_other_faults_and_a_users_own_words_are_no_full_disk(error):
    assert not describe(error).startswith("MongoDB's disk is full.")
