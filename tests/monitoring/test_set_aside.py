"""A job whose fold fails stops no other, is shown to operators, and can be retried or erased."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from bson import ObjectId

from tests.support.deployment import Deployment
from tests.support.events import JOB_NAMESPACE, at, run_event
from tests.support.observing import log_lines, value_of
from tests.support.setting_aside import REFUSAL, job_id, post, refuse_jobs, settled
from tests.support.snapshots import Snapshots
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow

NOTHING = {"total": 0, "jobs": []}


def run_of(job, second, inputs=(), outputs=()):
    def here(names):
        return [{"namespace": JOB_NAMESPACE, "name": name} for name in names]

    run_id = f"00000000-0000-4000-8000-{second:012}"
    return run_event(job, run_id=run_id, time=at(second), inputs=here(inputs), outputs=here(outputs))


FIRST = [
    run_of("extract", 1, outputs=["raw"]),
    run_of("bad", 2, ["raw"], ["clean"]),
    run_of("bad", 3, ["raw"], ["clean", "rejects"]),
    run_of("report", 4, ["clean"], ["sales"]),
]
LATER = [run_of("bad", 5, ["raw"], ["clean"]), run_of("archive", 6, ["sales"])]


@pytest.fixture
def stack(services, tmp_path):
    with Deployment(services, tmp_path, kafka_bootstrap="") as deployment:
        yield deployment.start()


@pytest.fixture
def troubled(stack):
    refuse_jobs(stack, "bad")
    post(stack, *FIRST)
    assert settled(stack)["total"] == 1
    return stack


def jobs_in_graph(deployment):
    return {asset["name"] for asset in deployment.all("assets", type="job")}


def snapshot(deployment):
    def get(path, **parameters):
        return deployment.request("GET", path, params=parameters)

    return Snapshots(get, JOB_NAMESPACE).everything()


def calm_snapshot(services, directory, events):
    with Deployment(services, directory / "calm", kafka_bootstrap="") as calm:
        post(calm.start(), *events)
        assert settled(calm) == NOTHING
        return snapshot(calm)


def test_a_failing_job_is_set_aside_reported_and_retried(running, services, tmp_path):
    refuse_jobs(running, "bad")
    post(running, *FIRST)
    settled(running)
    assert jobs_in_graph(running) == {"extract", "report"}
    running.produce([*LATER, FIRST[1]])  # with a redelivery, which is no further event
    report = settled(running)
    assert jobs_in_graph(running) == {"extract", "report", "archive"}

    [job] = report["jobs"]
    assert (job["id"], job["namespace"], job["name"]) == (job_id("bad"), JOB_NAMESPACE, "bad")
    assert (report["total"], job["events"]) == (1, 3)
    assert {running.get(f"events/{each}")["status"] for each in job["sampleIds"]} == {"processed"}
    assert REFUSAL in job["reason"]
    status = running.cli("status").stdout
    for text in (job["id"], job["reason"], "set-aside retry", "set-aside erase", "lacks the work"):
        assert text in status
    assert value_of(running.api, "wakeline_set_aside_jobs") == 1
    for event in ("a fold failed, and is tried in parts", "a job's work is set aside"):
        assert {line["reason"] for line in log_lines(running.worker, event)} == {job["reason"]}

    in_vain = running.cli("set-aside", "retry", job["id"])
    assert (in_vain.returncode, "still set aside" in in_vain.stderr) == (1, True)
    assert job["reason"] in in_vain.stdout
    reply = running.request("POST", "set-aside/retry").json()
    assert (reply["retried"], reply["failedAgain"], reply["setAside"]["jobs"][0]["events"]) == (1, 1, 3)
    for event in ("work set aside is retried", "a job's work is set aside"):
        logged = [(line["job"], line["reason"]) for line in log_lines(running.api, event)]
        assert logged == [(job["id"], job["reason"])] * 2

    refuse_jobs(running)
    cured = running.cli("set-aside", "retry", "--json")
    assert cured.returncode == 0
    assert json.loads(cured.stdout) == {"retried": 1, "failedAgain": 0, "setAside": NOTHING}
    assert value_of(running.api, "wakeline_set_aside_jobs") == 0
    assert "set-aside" not in running.cli("status").stdout
    assert snapshot(running) == calm_snapshot(services, tmp_path, FIRST + LATER)


def test_a_retry_takes_only_the_job_that_it_names(stack):
    refuse_jobs(stack, "bad", "report")
    post(stack, *FIRST)
    assert settled(stack)["total"] == 2
    refuse_jobs(stack)
    for unknown in (job_id("extract"), "none", "bad"):
        assert stack.request("POST", f"set-aside/{unknown}/retry").status_code == 404
        refused = stack.cli("set-aside", "erase", unknown)
        assert (refused.returncode, "No work is set aside under this id" in refused.stderr) == (1, True)
    assert stack.cli("set-aside", "retry", "").returncode == 2
    reply = stack.request("POST", f"set-aside/{job_id('bad')}/retry").json()
    assert (reply["failedAgain"], [job["name"] for job in reply["setAside"]["jobs"]]) == (0, ["report"])
    assert jobs_in_graph(stack) == {"extract", "bad"}


def test_erasing_work_set_aside_leaves_no_trace_and_ingest_goes_on(troubled, services, tmp_path):
    sample = settled(troubled)["jobs"][0]["sampleIds"][0]
    assert troubled.cli("events", "delete", sample).returncode == 0
    assert settled(troubled)["jobs"][0]["events"] == 1
    erased = troubled.cli("set-aside", "erase", job_id("bad"))
    assert (erased.returncode, erased.stdout) == (0, "Erased 1 event.\n")
    post(troubled, LATER[1])
    assert settled(troubled) == NOTHING
    assert troubled.get("events", jobName="bad")["total"] == 0
    assert snapshot(troubled) == calm_snapshot(services, tmp_path, [FIRST[0], FIRST[3], LATER[1]])


def test_erasing_spares_the_events_of_the_job_that_were_folded(stack):
    post(stack, FIRST[1])
    settled(stack)
    refuse_jobs(stack, "rejects")
    post(stack, FIRST[2])
    assert [job["name"] for job in settled(stack)["jobs"]] == ["bad"]
    reply = stack.request("DELETE", f"set-aside/{job_id('bad')}").json()
    assert reply == {"erased": 1, "failedAgain": 0, "setAside": NOTHING}
    assert [run["runId"] for run in stack.all("runs")] == [FIRST[1]["run"]["runId"]]


def test_erase_prune_and_rebuild_work_while_something_is_set_aside(troubled):
    post(troubled, run_of("extract", 7, outputs=["raw"]))
    settled(troubled)
    [other] = troubled.all("events", jobName="report")
    assert troubled.request("DELETE", f"events/{other['id']}").status_code == 204
    assert jobs_in_graph(troubled) == {"extract"}
    pruned = troubled.cli("prune", "--before", "1d", "--json")
    assert json.loads(pruned.stdout)["removed"] == 1
    assert settled(troubled)["jobs"][0]["events"] == 2
    # The next generation has new collections, and so no validator.
    assert troubled.cli("rebuild").returncode == 0
    assert settled(troubled) == NOTHING
    assert jobs_in_graph(troubled) == {"extract", "bad"}


def test_an_undecodable_entry_is_set_aside_and_can_be_erased(stack):
    stack.database.outbox1.insert_one({"body": b"not an entry"})
    post(stack, FIRST[0])
    [job] = settled(stack)["jobs"]
    assert (job["id"], job["name"], job["events"]) == ("none", None, 0)
    assert "cannot be decoded" in job["reason"]
    assert job["reason"] in stack.cli("status").stdout
    assert jobs_in_graph(stack) == {"extract"}
    assert stack.request("POST", "set-aside/none/retry").json()["failedAgain"] == 1
    assert stack.cli("set-aside", "erase", "none").returncode == 0
    assert settled(stack) == NOTHING


def test_a_fold_that_is_behind_is_shown_without_folding(stack):
    assert stack.get("stats")["outboxAgeSeconds"] == 0
    stack.worker.stop()
    old = ObjectId.from_datetime(datetime.now(UTC) - timedelta(hours=1))
    stack.database.outbox1.insert_one({"_id": old, "body": b""})
    assert stack.get("stats")["outboxAgeSeconds"] >= 3600
    assert value_of(stack.api, "wakeline_outbox_age_seconds") >= 3600
    assert "s behind; start `wakeline worker`" in stack.cli("status").stdout
    assert stack.database.outbox1.count_documents({}) == 1
    stack.start_worker()
    eventually(lambda: value_of(stack.api, "wakeline_outbox_age_seconds") == 0)


def test_an_erase_whose_repair_fails_is_shown_until_a_retry_finishes_it(stack):
    post(stack, FIRST[1], FIRST[2])
    settled(stack)
    refuse_jobs(stack, "bad")
    latest = stack.all("events", jobName="bad")[0]
    reply = stack.request("DELETE", f"events/{latest['id']}")
    assert (reply.status_code, REFUSAL in reply.json()["message"]) == (503, True)
    assert "an erase or prune is unfinished" in stack.cli("status").stdout
    post(stack, FIRST[0])
    settled(stack)
    assert "extract" in jobs_in_graph(stack)

    refuse_jobs(stack)
    stack.cli("set-aside", "retry").check_returncode()
    assert stack.get("stats")["unfinishedRemovals"] == 0
    assert stack.get("assets", name="rejects")["total"] == 0
