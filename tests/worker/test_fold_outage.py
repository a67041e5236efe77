"""A fold that fails for want of a working MongoDB sets nothing aside."""

import pytest

from tests.support.deployment import Deployment
from tests.support.events import run_event
from tests.support.observing import log_lines
from tests.support.services import Services
from tests.support.setting_aside import post, settled
from tests.support.waiting import eventually
from tests.worker.test_full_disk import OUT_OF_DISK_SPACE

WRITE_CONFLICT = 112
EXCEEDED_TIME_LIMIT = 262


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"errorCode": OUT_OF_DISK_SPACE}, "disk is full"),
        ({"errorCode": WRITE_CONFLICT}, "112"),
        ({"errorCode": EXCEEDED_TIME_LIMIT}, "262"),
        ({"closeConnection": True}, "does not answer"),
    ],
)
def test_an_outage_within_a_fold_is_waited_out_and_logged(services, mongod, tmp_path, fault, cause):
    with Deployment(Services(mongod.url, services.kafka_bootstrap), tmp_path, kafka_bootstrap="") as stack:
        stack.start()

        def reasons():
            events = ("waiting for MongoDB", "a fold is repeated")
            return [line["reason"] for event in events for line in log_lines(stack.worker, event)]

        # Only folds write assets, so ingest goes on.
        target = {"failCommands": ["insert", "update"], "namespace": f"{stack.database.name}.assets1"}
        mongod.command("configureFailPoint", "failCommand", mode="alwaysOn", data=target | fault)
        try:
            post(stack, run_event("a"), run_event("b"))
            eventually(lambda: sum(cause in reason for reason in reasons()) >= 3)
            stats = stack.get("stats")
            assert (stats["setAside"]["total"], stats["outboxEntries"] > 0) == (0, True)
        finally:
            mongod.command("configureFailPoint", "failCommand", mode="off")
        assert settled(stack)["total"] == 0
        assert stack.get("assets")["total"] == 2
        assert log_lines(stack.worker, "a fold failed, and is tried in parts") == []
