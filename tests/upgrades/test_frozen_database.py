"""Every later version must open the frozen database whole."""

import pytest

from tests.support.deployment import Deployment
from tests.support.replaying import id_of, printed
from tests.support.sample import SAMPLE
from tests.upgrades.frozen import FrozenDatabase
from wakeline_store.mongo.meta import FORMAT_VERSION


@pytest.fixture(scope="module", params=range(1, FORMAT_VERSION + 1))
def frozen(request):
    return FrozenDatabase(request.param)


@pytest.fixture(scope="module")
def thawed(frozen, services, tmp_path_factory):
    with Deployment(services, tmp_path_factory.mktemp("thawed"), kafka_bootstrap="") as deployment:
        frozen.restore(deployment.database)
        assert deployment.database.outbox2.count_documents({}) == 1
        assert not printed(deployment.cli("migrate", "--json"))["rebuildDue"]
        assert deployment.database.meta.find_one({"_id": "format"})["version"] == FORMAT_VERSION
        yield deployment.start()


def known_part(reply, answer):
    """A later version may add fields, and a link holds the server's address."""
    if isinstance(reply, dict) and isinstance(answer, dict):
        return {key: known_part(reply[key], answer[key]) for key in answer.keys() & reply.keys() - {"href"}}
    if isinstance(reply, list) and isinstance(answer, list) and len(reply) == len(answer):
        return list(map(known_part, reply, answer))
    return reply


def assert_frozen_answers(deployment, answers):
    assert answers
    for path, answer in answers.items():
        assert known_part(deployment.get(path), answer) == known_part(answer, answer), path


def test_it_gives_the_answers_that_it_gave_when_it_was_frozen(frozen, thawed):
    assert_frozen_answers(thawed, frozen.answers)


def test_it_still_knows_its_duplicates_and_what_was_erased(thawed):
    erased, kept = SAMPLE[1:3]
    assert thawed.request("POST", "/api/v1/lineage", data=erased).json()["status"] == "erased"
    reply = thawed.request("POST", "/api/v1/lineage", data=kept).json()
    assert (reply["id"], reply["status"]) == (id_of(kept), "processed")


def test_its_events_and_rules_rebuild_into_the_same_graph(frozen, thawed):
    assert printed(thawed.cli("rebuild", "--json"))["skipped"] == []
    assert_frozen_answers(thawed, {path: answer for path, answer in frozen.answers.items() if "?" in path})
