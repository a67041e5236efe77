import pytest

from tests.support.events import at, dataset, facet, job_event, new_run_id, parent_facet, run_event
from tests.support.replies import assert_error

DAG_RUN, COPY_RUN, CHECK_RUN, SPARK_RUN = (new_run_id() for _ in range(4))


@pytest.fixture(scope="module")
def night(catalog):
    """A DAG with two tasks, one of which starts a Spark job. Later tests' runs lie before it."""
    under_dag = {"parent": parent_facet("dag", DAG_RUN)}
    under_task = {"parent": parent_facet("copy", COPY_RUN) | {"root": parent_facet("dag", DAG_RUN)}}
    catalog.post(
        run_event("dag", "START", run_id=DAG_RUN, time=at(100)),
        run_event("copy", "START", run_id=COPY_RUN, time=at(110), run_facets=under_dag, inputs=["source"]),
        run_event("copy", run_id=COPY_RUN, time=at(190), outputs=["target"]),
        run_event("spark", namespace="cluster", run_id=SPARK_RUN, time=at(120), run_facets=under_task),
        run_event("check", "FAIL", run_id=CHECK_RUN, time=at(130), run_facets=under_dag, inputs=["target"]),
    )
    return catalog


@pytest.mark.parametrize(
    ("filters", "jobs"),
    [
        ({}, ["check", "spark", "copy", "dag"]),
        ({"runId": COPY_RUN.upper()}, ["copy"]),
        ({"jobNamespace": "cluster"}, ["spark"]),
        ({"jobName": "dag"}, ["dag"]),
        ({"jobName": "dag", "jobNamespace": "cluster"}, []),
        ({"state": "complete"}, ["spark", "copy"]),
        ({"state": "RUNNING"}, ["dag"]),
        ({"parentRunId": DAG_RUN.upper()}, ["check", "copy"]),
        ({"parentRunId": DAG_RUN, "state": "FAIL"}, ["check"]),
        ({"from": at(110), "to": at(130)}, ["spark", "copy"]),
        ({"asset": "nonsense"}, []),
    ],
)
def test_each_filter_narrows_the_list_which_is_newest_first(night, filters, jobs):
    page = night.get("runs", **{"from": at(100)} | filters)
    assert ([run["jobName"] for run in page["runs"]], page["total"]) == (jobs, len(jobs))


@pytest.mark.parametrize(
    ("name", "jobs"), [("target", ["check", "copy"]), ("source", ["copy"]), ("dag", ["dag"])]
)
def test_the_asset_filter_takes_a_job_or_a_dataset(night, name, jobs):
    assert [run["jobName"] for run in night.all("runs", asset=night.id_of(name))] == jobs


def test_a_run_names_its_job_its_parent_and_its_root(night):
    [run] = night.all("runs", runId=SPARK_RUN)
    assert (run["job"], run["parentRunId"], run["rootRunId"]) == (night.id_of("spark"), COPY_RUN, DAG_RUN)
    assert run.items() <= night.get(f"runs/{run['id']}").items()
    assert night.get(f"runs/{COPY_RUN}")["parentRunId"] == DAG_RUN
    assert night.get(f"runs/{DAG_RUN}")["parentRunId"] is None


@pytest.mark.parametrize(
    ("history", "state", "started", "ended"),
    [
        ([("OTHER", 1)], "UNKNOWN", None, None),
        ([("RUNNING", 1)], "RUNNING", None, None),
        ([("START", 2), ("START", 1)], "RUNNING", at(1), None),
        ([("RUNNING", 3), ("COMPLETE", 2), ("START", 1)], "COMPLETE", at(1), at(2)),
        ([("COMPLETE", 3), ("FAIL", 2)], "COMPLETE", None, at(3)),
        ([("ABORT", 2), ("FAIL", 2), ("COMPLETE", 2)], "FAIL", None, at(2)),
        ([("ABORT", 2), ("COMPLETE", 2)], "ABORT", None, at(2)),
    ],
)
def test_the_latest_ending_gives_the_state(catalog, history, state, started, ended):
    run_id = new_run_id()
    catalog.post(*(run_event("states", kind, run_id=run_id, time=at(seconds)) for kind, seconds in history))
    run = catalog.get(f"runs/{run_id}")
    assert (run["state"], run["startedAt"], run["endedAt"]) == (state, started, ended)


def test_a_run_is_the_union_of_its_events_with_the_latest_of_each_facet(catalog):
    def event(kind, seconds, **parts):
        return run_event("union", kind, run_id=run_id, time=at(seconds), **parts)

    def written(rows):
        return dataset("sums") | {"outputFacets": {"outputStatistics": facet(rowCount=rows)}}

    run_id = new_run_id()
    quality = {"dataQualityAssertions": facet(assertions=[{"assertion": "not_null", "success": False}])}
    error = {"message": "disk full", "programmingLanguage": "JAVA", "stackTrace": "at Writer.flush"}
    catalog.post(
        event("FAIL", 4, run_facets={"errorMessage": facet(**error)}),
        event("RUNNING", 3, outputs=[written(9)], run_facets={"step": facet(number=3)}),
        event("RUNNING", 2, outputs=[written(5)], run_facets={"step": facet(number=2)}),
        event("START", 1, inputs=["rates", dataset("items") | {"inputFacets": quality}]),
    )
    run = catalog.get(f"runs/{run_id}")
    assert [(used["name"], used["inputFacets"]) for used in run["inputs"]] == [
        ("items", quality),
        ("rates", {}),
    ]
    assert run["outputs"] == [{"id": catalog.id_of("sums"), **written(9)}]
    assert run["facets"] == {"errorMessage": facet(**error), "step": facet(number=3)}
    assert run["error"] == error


def test_one_run_id_in_two_jobs_is_two_runs(catalog):
    run_id = new_run_id()
    catalog.post(*(run_event(job, run_id=run_id, outputs=[f"{job}_out"]) for job in ("left", "right")))
    runs = [catalog.get(f"runs/{run['id']}") for run in catalog.all("runs", runId=run_id)]
    outputs = {run["jobName"]: [used["name"] for used in run["outputs"]] for run in runs}
    assert outputs == {"left": ["left_out"], "right": ["right_out"]}
    assert [run["error"] for run in runs] == [None, None]
    for path, parameter in ((f"graph?run={run_id}", "run"), (f"runs/{run_id}", "id")):
        assert_error(catalog.request("GET", path), 400, [parameter])


def test_the_latest_run_of_a_job_is_the_one_with_the_latest_event(catalog):
    slow = new_run_id()
    catalog.post(
        run_event("overlap", "START", run_id=slow, time=at(1)),
        run_event("overlap", time=at(2)),
        run_event("overlap", "ABORT", run_id=slow, time=at(3)),
    )
    latest = catalog.asset("overlap")["latestRun"]
    assert (latest["runId"], latest["state"]) == (slow, "ABORT")
    assert catalog.graph("overlap", asOf=at(2)).nodes["overlap"]["latestRun"]["state"] == "COMPLETE"


def test_a_job_event_is_not_listed_as_a_run(catalog):
    catalog.post(job_event("declared", outputs=["view"]))
    assert catalog.all("runs", jobName="declared") == []
    assert catalog.asset("declared")["latestRun"] is None


def test_bad_filters_and_unknown_runs_are_refused(catalog):
    assert_error(catalog.request("GET", "runs?state=DONE&from=soon"), 400, ["state", "from"])
    assert_error(catalog.request("GET", f"runs/{new_run_id()}"), 404)
