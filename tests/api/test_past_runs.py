"""The routes about runs, as of an earlier time."""

import pytest

from tests.support.events import at, facet, new_run_id, parent_facet, run_event
from tests.support.in_process import InProcess

PARENT, FIRST, SLOW, EARLY, LATE = (new_run_id() for _ in range(5))


def sql(query):
    return {"sql": facet("SQLJob", query=query)}


def slow(event_type, seconds, query, outputs=(), **run_facets):
    return run_event(
        "report",
        event_type,
        run_id=SLOW,
        time=at(seconds),
        inputs=["orders"],
        outputs=outputs,
        job_facets=sql(query),
        run_facets={"parent": parent_facet("nightly", PARENT), **run_facets},
    )


@pytest.fixture(scope="module")
def api(services):
    with InProcess(services) as api:
        api.store(
            run_event("report", run_id=FIRST, time=at(-30), inputs=["orders"], job_facets=sql("select a")),
            run_event("nightly", "START", run_id=PARENT, time=at(0)),
            run_event("load", run_id=EARLY, time=at(5), outputs=["orders"], job_facets=sql("select c")),
            slow("START", 10, "select a"),
            *(slow("RUNNING", at_, "select a", progress=facet(done=at_)) for at_ in (20, 30, 60)),
            run_event("load", run_id=LATE, time=at(50), outputs=["orders"], job_facets=sql("select b")),
            slow("FAIL", 70, "select z", ["totals"], errorMessage=facet(message="Out of memory")),
        )
        yield api


def listed(api, **query):
    page = api.get("runs", **query).json()
    assert page["total"] == len(page["runs"])
    return [(run["runId"], run["state"]) for run in page["runs"]]


def test_the_list_has_the_runs_that_had_begun_in_their_state_then(api):
    assert listed(api, asOf=at(10)) == [
        (SLOW, "RUNNING"),
        (EARLY, "COMPLETE"),
        (PARENT, "RUNNING"),
        (FIRST, "COMPLETE"),
    ]
    assert listed(api, asOf=at(-31)) == []


def test_filters_go_by_the_state_then(api):
    assert listed(api, asOf=at(40), state="FAIL") == []
    assert listed(api, asOf=at(70), state="FAIL") == [(SLOW, "FAIL")]
    assert listed(api, asOf=at(40), state="RUNNING") == [(SLOW, "RUNNING"), (PARENT, "RUNNING")]
    assert listed(api, asOf=at(40), parentRunId=PARENT.upper()) == [(SLOW, "RUNNING")]
    second = api.get("runs", asOf=at(40), state="RUNNING", offset=1).json()
    assert (second["total"], [run["runId"] for run in second["runs"]]) == (2, [PARENT])


def test_a_run_has_the_sql_facets_and_datasets_of_that_time(api):
    then, now = api.get(f"runs/{SLOW}", asOf=at(40)).json(), api.get(f"runs/{SLOW}").json()
    assert (then["state"], then["error"], then["sql"], then["outputs"]) == ("RUNNING", None, "select a", [])
    assert (then["facets"]["progress"]["done"], now["facets"]["progress"]["done"]) == (30, 60)
    assert (now["state"], now["error"]["message"], now["sql"]) == ("FAIL", "Out of memory", "select z")
    assert api.get(f"runs/{EARLY}").json()["sql"] == "select c"


def test_a_parent_has_what_its_children_had_done_by_then(api):
    then, now = api.get(f"runs/{PARENT}", asOf=at(40)).json(), api.get(f"runs/{PARENT}").json()
    assert (then["failedChildren"], then["outputs"], then["sql"]) == (0, [], None)
    assert (now["failedChildren"], [each["name"] for each in now["outputs"]]) == (1, ["totals"])


def test_a_run_that_began_later_is_not_found(api):
    reply = api.get(f"runs/{LATE}", asOf=at(40))
    assert reply.status_code == 404
    assert "after asOf" in reply.json()["message"]


def test_upstream_and_history_know_no_later_run(api):
    def upstream(**query):
        return [each["run"]["runId"] for each in api.get(f"runs/{SLOW}/upstream", **query).json()["runs"]]

    assert (upstream(asOf=at(40)), upstream()) == ([SLOW, EARLY], [SLOW, LATE])
    totals = [api.get("assets/load/history", asOf=at(seconds)).json()["total"] for seconds in (49, 50)]
    assert totals == [0, 1]


def test_history_has_no_change_that_a_running_run_reported_later(api):
    def kinds(**query):
        return {each["kind"] for each in api.get("assets/report/history", **query).json()["history"]}

    assert (kinds(asOf=at(40)), kinds()) == (set(), {"codeChange", "outputsChange"})
