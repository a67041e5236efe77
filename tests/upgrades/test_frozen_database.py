"""Every later version must open the frozen database whole."""

import pytest

from tests.support.deployment import Deployment
from tests.support.replaying import id_of, printed
from tests.upgrades.events import SAMPLE
from tests.upgrades.frozen import FrozenDatabase
from wakeline_store.mongo.meta import FORMAT_VERSION


@pytest.fixture(scope="module", params=range(1, FORMAT_VERSION + 1))
def frozen(request):
    database = FrozenDatabase(request.param)
    if request.param == FORMAT_VERSION and not database.exists():
        pytest.skip("The current format is not frozen yet. Run `python -m tests.upgrades.freeze`.")
    return database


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


def without_corrections(deployment, path, reply):
    """Formats before 4 showed a column's tags as the dataset's, and no datasets on a parent's run."""
    if path.startswith("assets/"):
        tags = {
            (tag["key"], tag["value"]) for each in (reply, *reply["columns"]) for tag in each.get("tags", ())
        }
        return reply | {"tags": [{"key": key, "value": value} for key, value in sorted(tags)]}
    if path.startswith("runs/") and deployment.get("runs", parentRunId=reply["runId"])["total"]:
        return reply | {"inputs": [], "outputs": []}
    return reply


def with_deeper_failures(answer, runs):
    """Format 4 counted only a run's own children in `failedChildren`. `runs` are the frozen ones."""
    if isinstance(answer, list):
        return [with_deeper_failures(each, runs) for each in answer]
    if not isinstance(answer, dict):
        return answer
    corrected = {key: with_deeper_failures(value, runs) for key, value in answer.items()}
    if "failedChildren" in answer:
        children = [run for run in runs if run["parentRunId"] == answer["runId"]]
        corrected["failedChildren"] += sum(
            run["failedChildren"] for run in with_deeper_failures(children, runs)
        )
    return corrected


def assert_frozen_answers(deployment, frozen, answers):
    assert answers
    if frozen.version == 4:
        answers = with_deeper_failures(answers, frozen.answers["runs?limit=1000"]["runs"])
    for path, answer in answers.items():
        reply = deployment.get(path)
        if frozen.version < 4:
            reply = without_corrections(deployment, path, reply)
        assert known_part(reply, answer) == known_part(answer, answer), path


def test_it_gives_the_answers_that_it_gave_when_it_was_frozen(frozen, thawed):
    assert_frozen_answers(thawed, frozen, frozen.answers)


def test_the_presets_are_on_only_where_they_were(frozen, thawed):
    assert bool(thawed.get("rules")["presets"]) == (frozen.version >= 4)


def test_it_still_knows_its_duplicates_and_what_was_erased(thawed):
    erased, kept = SAMPLE[1:3]
    assert thawed.request("POST", "/api/v1/lineage", data=erased).json()["status"] == "erased"
    reply = thawed.request("POST", "/api/v1/lineage", data=kept).json()
    assert (reply["id"], reply["status"]) == (id_of(kept), "processed")


def test_its_events_and_rules_rebuild_into_the_same_graph(frozen, thawed):
    assert printed(thawed.cli("rebuild", "--json"))["skipped"] == []
    assert_frozen_answers(
        thawed, frozen, {path: answer for path, answer in frozen.answers.items() if "?" in path}
    )
