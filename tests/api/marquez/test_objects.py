"""Marquez's objects, their orders and their versions, without its bugs."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.support.events import (
    DATASET_NAMESPACE,
    at,
    column_lineage_facet,
    dataset,
    dataset_event,
    facet,
    job_event,
    new_run_id,
    parent_facet,
    run_event,
    schema_facet,
    symlinks_facet,
)
from tests.support.marquez import dataset_path, job_path
from wakeline_api.tokens import issue_token

RUN, PARENT = "0195566e-0000-7000-8000-000000000001", "0195566e-0000-7000-8000-000000000002"
MARK = "only-in-a-facet"
SOURCE = facet(name="warehouse", uri=f"postgres://etl:pw@db/{MARK}")
NOMINAL = facet(nominalStartTime="2025-03-02T09:00:00+01:00")
RAW = {"namespace": DATASET_NAMESPACE, "name": "raw"}
ORDERS = {"namespace": DATASET_NAMESPACE, "name": "orders"}
NO_TRANSFORMATION = {"transformationDescription": None, "transformationType": None}


@pytest.fixture(scope="module", autouse=True)
def one_run(marquez):
    output = dataset(
        "orders",
        schema=schema_facet(total="int"),
        dataSource=SOURCE,
        documentation=facet(description="All orders"),
        columnLineage=column_lineage_facet(total=[("raw", "cents")]),
        tags=facet(tags=[{"key": "tier", "value": "gold"}, {"key": "pii", "field": "total"}]),
    )
    marquez.send(
        run_event(
            "kid",
            "START",
            run_id=RUN,
            run_facets={"parent": parent_facet("dag", PARENT), "nominalTime": NOMINAL, "x": facet(a=MARK)},
            job_facets={"sourceCodeLocation": facet(url=f"https://git.example/{MARK}")},
            inputs=[dataset("raw") | {"inputFacets": {"seen": facet(a=MARK)}}],
        ),
        run_event(
            "kid",
            run_id=RUN,
            time=at(2),
            outputs=[output | {"outputFacets": {"outputStatistics": facet(rowCount=3, a=MARK)}}],
        ),
    )


def test_a_run(marquez):
    run = marquez.get(f"jobs/runs/{RUN.upper()}")
    assert run.pop("facets").keys() == {"parent", "nominalTime", "x"}
    # Callers keep these ids.
    assert run == {
        "id": RUN,
        "createdAt": at(0),
        "updatedAt": at(2),
        "nominalStartTime": at(0),
        "nominalEndTime": None,
        "state": "COMPLETED",
        "startedAt": at(0),
        "endedAt": at(2),
        "durationMs": 2_000,
        "args": {"nominal_start_time": at(0), "run_id": PARENT, "name": "dag", "namespace": "shop"},
        "jobVersion": {
            "namespace": "shop",
            "name": "dag.kid",
            "version": "221b7a63-9c33-6ac8-a0b2-12dd5c9b8be3",
        },
        "inputDatasetVersions": [
            {
                "datasetVersionId": RAW | {"version": "d60e16b4-2d16-6e00-dfd1-bcda01e3c35c"},
                "facets": {"seen": facet(a=MARK)},
            }
        ],
        "outputDatasetVersions": [
            {
                "datasetVersionId": ORDERS | {"version": "d310dd4b-e283-3def-7cd5-0225a76c0d7f"},
                "facets": {"outputStatistics": facet(rowCount=3, a=MARK)},
            }
        ],
    }


def test_a_job_is_named_under_its_parent_and_found_by_both_names(marquez):
    job, run = marquez.get(job_path("dag.kid")), marquez.get(f"jobs/runs/{RUN}")
    assert job == marquez.get(job_path("kid"))
    assert marquez.request(job_path("other.kid")).status_code == 404
    assert job.pop("parentJobUuid") and job.pop("facets").keys() == {"sourceCodeLocation"}
    shared = {"name": "dag.kid", "namespace": "shop", "createdAt": at(0), "latestRun": run}
    shared |= {"inputs": [RAW], "outputs": [ORDERS], "location": f"https://git.example/{MARK}"}
    assert job == shared | {
        "id": {"namespace": "shop", "name": "dag.kid"},
        "type": "BATCH",
        "simpleName": "kid",
        "parentJobName": "dag",
        "updatedAt": at(2),
        "description": None,
        "latestRuns": [run],
        "currentVersion": run["jobVersion"]["version"],
        "labels": [],
        "tags": [],
    }
    version = marquez.get(f"{job_path('dag.kid')}/versions/{job['currentVersion']}")
    assert version == shared | {"id": run["jobVersion"], "version": job["currentVersion"]}
    parent = marquez.get(job_path("dag"))
    assert (parent["latestRun"], parent["latestRuns"], parent["currentVersion"]) == (None, None, None)


def test_a_dataset_and_its_version(marquez):
    found, run = marquez.get(dataset_path("orders")), marquez.get(f"jobs/runs/{RUN}")
    version = marquez.get(f"{dataset_path('orders')}/versions/{found['currentVersion']}")
    facets = found["facets"]
    assert facets.keys() == {
        "schema",
        "dataSource",
        "documentation",
        "columnLineage",
        "tags",
        "outputStatistics",
    }
    assert facets["dataSource"]["uri"] == f"postgres://etl:***@db/{MARK}"
    shared = ORDERS | {
        "id": ORDERS,
        "type": "DB_TABLE",
        "physicalName": "orders",
        "sourceName": "warehouse",
        "fields": [{"name": "total", "type": "int", "tags": ["pii"], "description": None}],
        "tags": ["tier=gold"],
        "description": "All orders",
        "facets": facets,
    }
    source = {"namespace": DATASET_NAMESPACE, "dataset": "raw", "field": "cents"} | NO_TRANSFORMATION
    assert found == shared | {
        "createdAt": at(2),
        "updatedAt": at(2),
        "lastModifiedAt": None,
        "lastLifecycleState": "",
        "deleted": False,
        "currentVersion": run["outputDatasetVersions"][0]["datasetVersionId"]["version"],
        "columnLineage": [{"name": "total", "inputFields": [source]} | NO_TRANSFORMATION],
    }
    assert version.pop("currentSchemaVersion")
    assert version == shared | {
        "createdAt": at(0),
        "version": found["currentVersion"],
        "lifecycleState": "",
        "createdByRun": run,
    }
    assert marquez.get(dataset_path("raw"))["facets"] == {"seen": facet(a=MARK)}
    (only,) = marquez.get(f"{dataset_path('raw')}/versions")["versions"]
    assert only["createdByRun"] is None
    assert marquez.request(f"{dataset_path('raw')}/versions/{found['currentVersion']}").status_code == 404


def test_namespaces_sources_and_tags(marquez):
    assert marquez.get("namespaces/default")["ownerName"] == "anonymous"
    assert marquez.get("namespaces/default/datasets") == {"datasets": [], "totalCount": 0}
    assert marquez.get("namespaces/shop")["createdAt"] == at(0)
    names = [each["name"] for each in marquez.get("namespaces")["namespaces"]]
    assert [each["name"] for each in marquez.get("namespaces", offset=1, limit=1)["namespaces"]] == names[1:2]
    assert [each["name"] for each in marquez.get("sources")["sources"]] == ["default", "warehouse"]
    assert marquez.get("sources/warehouse") == {
        "type": "POSTGRESQL",
        "name": "warehouse",
        "createdAt": at(2),
        "updatedAt": at(2),
        "connectionUrl": f"postgres://etl:***@db/{MARK}",
        "description": None,
    }
    assert marquez.get("tags") == {"tags": [{"name": n, "description": None} for n in ("pii", "tier=gold")]}


def test_the_facets_of_a_run(marquez):
    def names(run, kind):
        reply = marquez.get(f"jobs/runs/{run}/facets", type=kind)
        assert reply["runId"] == run
        return sorted(reply["facets"])

    marquez.send(run_event("bare", run_id=(bare := new_run_id())))
    assert names(RUN, "run") == ["nominalTime", "parent", "x"]
    assert names(RUN, "JOB") == ["sourceCodeLocation"]
    assert names(RUN, "dataset") == names(bare, "run") == []


def test_a_browse_token_gets_no_facet_by_any_route(marquez):
    token = issue_token(marquez.deployment.settings, ["browse"], 600, "tests")
    orders, job = dataset_path("orders"), job_path("dag.kid")
    paths = [orders, f"{orders}/versions", dataset_path("raw"), orders.removesuffix("/orders"), "sources"]
    paths += [job, f"{job}/versions", f"{job}/runs", "jobs", "namespaces/shop/jobs", f"jobs/runs/{RUN}"]
    paths += [f"{each}/versions/{marquez.get(each)['currentVersion']}" for each in (orders, job)]
    for path in [*paths, "sources/warehouse", "lineage?nodeId=job:shop:dag.kid"]:
        assert MARK in marquez.request(path).text
        reply = marquez.request(path, token=token)
        assert reply.status_code == 200
        assert MARK not in reply.text and "_producer" not in reply.text, path
    assert marquez.request(orders, token=token).json()["sourceName"] == "warehouse"
    for path in (f"jobs/runs/{RUN}/facets?type=run", "events/lineage"):
        refusal = {"code": 403, "message": "This route needs a token with the scope read."}
        assert marquez.request(path, token=token).json() == refusal


def test_a_run_reads_the_last_version_that_completed_and_a_failure_is_never_current(marquez):
    first, second, failed, early, late = (new_run_id() for _ in range(5))
    marquez.send(
        run_event("v_read", run_id=early, time=at(0), inputs=["v"]),
        run_event("v_write", run_id=first, time=at(1), outputs=[dataset("v", schema=schema_facet("a"))]),
        run_event("v_write", run_id=second, time=at(2), outputs=[dataset("v", schema=schema_facet("b"))]),
        run_event("v_write", "FAIL", run_id=failed, time=at(3), outputs=["v"]),
        run_event("v_read", run_id=late, time=at(4), inputs=["v"]),
    )
    path = f"{dataset_path('v')}/versions"
    versions = marquez.get(path)["versions"]
    assert [v["createdByRun"] and v["createdByRun"]["id"] for v in versions] == [failed, second, first, None]
    assert [[field["name"] for field in each["fields"]] for each in versions] == [[], ["b"], ["a"], []]
    for offset in range(5):
        page = marquez.get(path, offset=offset, limit=2)
        assert page == {"versions": versions[offset : offset + 2], "totalCount": 4}
    assert [marquez.get(f"{path}/{each['version']}") for each in versions] == versions
    assert marquez.get(dataset_path("v"))["currentVersion"] == versions[1]["version"]
    for run, version in ((early, versions[3]), (late, versions[1])):
        (use,) = marquez.get(f"jobs/runs/{run}")["inputDatasetVersions"]
        assert use["datasetVersionId"]["version"] == version["version"]


def test_a_job_has_a_version_for_each_set_of_datasets(marquez):
    marquez.send(
        run_event("sets", time=at(0), inputs=["s1"], outputs=["s"]),
        run_event("sets", time=at(1), inputs=["s2"], outputs=["s"]),
        run_event("sets", time=at(2), inputs=[dataset("s1", schema=schema_facet("a"))], outputs=["s"]),
        run_event("sets", "START", time=at(3), inputs=["s3"], outputs=["s"]),
    )
    versions, job = marquez.get(f"{job_path('sets')}/versions")["versions"], marquez.get(job_path("sets"))
    seen = [(v["inputs"][0]["name"], v["createdAt"], v["latestRun"]["endedAt"]) for v in versions]
    assert seen == [("s2", at(1), at(1)), ("s1", at(0), at(2))]
    assert (job["currentVersion"], job["latestRun"]["jobVersion"]) == (versions[1]["version"], None)


def test_a_stream_has_versions_while_it_runs(marquez):
    streaming = {"jobType": facet(processingType="STREAMING")}
    marquez.send(run_event("stream", "START", outputs=["topic"], job_facets=streaming))
    job = marquez.get(job_path("stream"))
    assert (job["type"], job["currentVersion"]) == ("STREAM", job["latestRun"]["jobVersion"]["version"])
    (version,) = marquez.get(f"{dataset_path('topic')}/versions")["versions"]
    assert version["version"] == marquez.get(dataset_path("topic"))["currentVersion"]
    assert version["createdByRun"] == job["latestRun"]


def test_runs_come_by_start_and_any_run_id_becomes_a_uuid(marquez):
    marquez.send(
        run_event("order", "OTHER", run_id="unstarted", time=at(9)),
        run_event("order", run_id="late start", time=at(1)),
        run_event("order", "START", run_id="late start", time=at(2)),
        run_event("order", "START", run_id="newest", time=at(5)),
        job_event("order", outputs=["order"]),
    )
    page = marquez.get(f"{job_path('order')}/runs")
    seen = [(each["startedAt"], each["state"]) for each in page["runs"]]
    assert (seen, page["totalCount"]) == ([(at(5), "RUNNING"), (at(2), "COMPLETED"), (None, "RUNNING")], 3)
    assert [marquez.client.get_job_run(each["id"]) for each in page["runs"]] == page["runs"]
    assert marquez.get(f"{job_path('order')}/runs", limit=0) == {"runs": [], "totalCount": 3}


def test_a_run_id_of_two_jobs_shows_the_failure(marquez):
    shared = new_run_id()
    marquez.send(run_event("one", "FAIL", run_id=shared), run_event("two", run_id=shared, time=at(1)))
    assert marquez.get(f"jobs/runs/{shared}")["state"] == "FAILED"


def test_jobs_come_latest_first_and_their_total_follows_the_filter(marquez):
    kinds = ["FAIL", "COMPLETE", "ABORT", "OTHER"]
    marquez.send(
        *(run_event(kind, kind, namespace="states", time=at(n)) for n, kind in enumerate(kinds)),
        job_event("no runs", namespace="states", time=at(9)),
    )

    def listed(**parameters):
        page = marquez.get("namespaces/states/jobs", **parameters)
        return [each["name"] for each in page["jobs"]], page["totalCount"]

    assert listed() == listed(limit=10**9) == (["no runs", *kinds[::-1]], 5)
    assert listed(lastRunStates=["failed", "RUNNING"]) == (["OTHER", "FAIL"], 2)
    assert listed(lastRunStates="NEW") == ([], 0)
    assert listed(limit=0) == listed(offset=10**30) == ([], 5)
    assert marquez.get("namespaces/absent/jobs") == {"jobs": [], "totalCount": 0}


def test_a_symlink_is_listed_with_the_primary_name(marquez):
    path = dataset("lake/t", "s3://b", symlinks=symlinks_facet("db.t"), schema=schema_facet("id"))
    marquez.send(run_event("link", run_id=(run := new_run_id()), outputs=[path]))
    table = marquez.get(dataset_path("db.t"))
    assert (table["physicalName"], [each["name"] for each in table["fields"]]) == ("lake/t", ["id"])
    assert (
        marquez.get(f"{dataset_path('db.t')}/versions/{table['currentVersion']}")["createdByRun"]["id"] == run
    )
    assert marquez.get(dataset_path("lake/t/day=2025-03-02", "s3://b"))["name"] == "lake/t"


def test_a_dropped_dataset_is_listed_and_a_retired_one_is_gone(marquez):
    dropped = dataset("dropped", "gone", lifecycleStateChange=facet(lifecycleStateChange="DROP"))
    marquez.send(
        run_event("drop", outputs=[dropped, dataset("retired", "gone")]),
        dataset_event(dataset("retired", "gone", wakeline_retired=facet()), time=at(1)),
    )
    page = marquez.get("namespaces/gone/datasets")
    seen = [(each["name"], each["deleted"], each["lastLifecycleState"]) for each in page["datasets"]]
    assert (seen, page["totalCount"]) == ([("dropped", True, "DROP")], 1)
    assert marquez.request(dataset_path("retired", "gone")).status_code == 404
    marquez.send(run_event("create", time=at(2), outputs=[dataset("dropped", "gone")]))
    again = marquez.get(dataset_path("dropped", "gone"))
    assert (again["deleted"], again["lastLifecycleState"]) == (False, "")


def test_search_sorts_filters_and_takes_text_as_text(marquez):
    marquez.send(
        run_event("Find_b", namespace="find", time="2025-01-03T10:00:00Z"),
        dataset_event(dataset("Find_a", "find"), time="2025-01-01T10:00:00Z"),
        dataset_event(dataset("findXc", "elsewhere"), time="2025-01-02T10:00:00Z"),
    )

    def names(**parameters):
        reply = marquez.get("search", **{"q": "FIND"} | parameters)
        assert reply["totalCount"] == len(reply["results"])
        return [each["name"] for each in reply["results"]]

    assert names() == ["Find_a", "Find_b", "findXc"]
    assert names(sort="update_at") == ["Find_b", "findXc", "Find_a"]
    assert names(q="find_") == names(namespace="find") == names(limit=2) == ["Find_a", "Find_b"]
    assert names(filter="job") == names(after="2025-01-03") == ["Find_b"]
    assert names(before="2025-01-02") == ["Find_a"]
    assert names(q="f.*") == []
    assert marquez.get("search", q="kid")["results"] == [
        {
            "type": "JOB",
            "name": "dag.kid",
            "updatedAt": at(2),
            "namespace": "shop",
            "nodeId": "job:shop:dag.kid",
        }
    ]


def test_search_finds_a_job_by_any_part_of_the_name_that_it_goes_by(marquez):
    def under(parent, name, time, namespace="tree"):
        facets = {"parent": parent_facet(parent, namespace="tree")}
        return run_event(name, namespace=namespace, time=time, run_facets=facets)

    marquez.send(
        under("trunk", "bough", "2025-01-01T10:00:00Z"),
        under("bough", "a.leaf", "2025-01-03T10:00:00Z", "other tree"),
        under("bough", "gone", "2025-01-01T10:00:00Z"),
        under("stump", "z.leaf", "2025-01-02T10:00:00Z"),
        job_event("gone", namespace="tree", time=at(1), job_facets={"wakeline_retired": facet()}),
    )

    def names(q, **parameters):
        return [each["name"] for each in marquez.get("search", q=q, **parameters)["results"]]

    leaf = "trunk.bough.a.leaf"
    assert names("TRUNK") == ["trunk", "trunk.bough", leaf]
    assert names(leaf) == names("k.bough.a") == names("h.a.leaf") == [leaf]
    assert names("trunk", namespace="other tree") == [leaf]
    assert (
        names("trunk.leaf") == names("trunk", filter="dataset") == names("trunk", before="2025-01-01") == []
    )
    assert names("leaf", limit=1) == ["stump.z.leaf"]
    assert names("leaf", sort="UPDATE_AT") == [leaf, "stump.z.leaf"]


def test_a_name_leads_to_the_job_that_goes_by_it(marquez):
    marquez.send(
        *(
            run_event(name, namespace="twins", run_facets={"parent": parent_facet(parent, namespace="twins")})
            for parent, name in (("a", "b"), ("x", "a.b"))
        )
    )
    for name in ("a.b", "x.a.b"):
        assert marquez.client.get_job("twins", name)["name"] == name
        assert marquez.graph(f"job:twins:{name}").keys() == {f"job:twins:{name}"}


@pytest.mark.parametrize(
    "path", ["lineage?nodeId=job:shop:kid", "search?q=kid", "stats/jobs?period=WEEK&timezone=UTC", "tags?"]
)
def test_a_path_may_end_in_a_slash(marquez, path):
    assert marquez.get(path.replace("?", "/?")) == marquez.get(path)


def test_only_run_events_are_listed_and_counted_and_each_once(marquez):
    first, second = (run_event("listed", time=f"2001-01-0{day}T00:00:00Z") for day in (1, 2))
    time = first["eventTime"]
    marquez.send(second, first, first, job_event(time=time), dataset_event(time=time), first | {"job": 1})
    bounds = {"after": "2001-01-01T01:00:00+01:00", "before": "2002-01-01T00:00:00Z"}
    assert marquez.get("events/lineage", **bounds) == {"events": [second, first], "totalCount": 2}
    assert marquez.get("events/lineage", **bounds, sortDirection="asc", offset=1)["events"] == [second]
    assert marquez.get("events/lineage", **bounds, limit=0) == {"events": [], "totalCount": 2}
    assert marquez.get("events/lineage", before=second["eventTime"])["events"] == [first]


def test_stats_count_at_once(marquez):
    time = datetime.now(UTC) - timedelta(hours=3)
    written = [dataset("counted", dataSource=facet(name="zz"))]
    failure = run_event("counted", "FAIL", time=time.isoformat(), outputs=written)
    marquez.send(failure, run_event("counted", "START", time=time.isoformat()), failure | {"job": 1})
    counts = {"start": 1, "complete": 0, "fail": 1, "abort": 0}
    hours = marquez.get("stats/lineage-events", period="day")
    bounds = [f"{each:%Y-%m-%dT%H}:00:00Z" for each in (time, time + timedelta(hours=1))]
    assert len(hours) == 24
    assert [each for each in hours if each["fail"]] == [
        {"startInterval": bounds[0], "endInterval": bounds[1]} | counts
    ]
    days = marquez.get("stats/lineage-events", period="WEEK", timezone="Pacific/Kiritimati")
    local = time.astimezone(ZoneInfo("Pacific/Kiritimati"))
    assert len(days) == 7
    assert [each["startInterval"] for each in days if each["fail"]] == [f"{local:%Y-%m-%d}T00:00:00Z"]
    for kind in ("jobs", "datasets", "sources"):
        totals = {each["startInterval"]: each["count"] for each in marquez.get(f"stats/{kind}", period="DAY")}
        before = min(totals.values())
        assert before and totals == {start: before + (start >= bounds[0]) for start in totals}
    assert marquez.get("stats/jobs", period="DAY")[-1]["count"] == marquez.get("jobs", limit=0)["totalCount"]


@pytest.mark.parametrize(
    ("path", "status", "body"),
    [
        (job_path("x"), 404, "Job 'x' not found."),
        (dataset_path("x"), 404, "Dataset 'x' not found."),
        ("namespaces/x/datasets", 404, "Namespace 'x' not found."),
        ("sources/x", 404, "Source 'x' not found."),
        ("jobs/runs/x", 404, "Run 'x' not found."),
        (f"jobs/runs/{PARENT}", 404, f"Run '{PARENT}' not found."),
        (f"{job_path('kid')}/versions/{RUN}", 404, f"Job version '{RUN}' not found."),
        ("stats/x", 404, "There is no such route."),
        ("lineage?nodeId=run:x", 404, "A nodeId begins with 'dataset:', 'job:' or 'datasetField:'."),
        ("lineage?nodeId=job:a:b", 404, "Job 'a:b' not found."),
        ("jobs?limit=many", 404, "query param limit is not a number."),
        ("search?q=a&sort=x", 400, "query param sort must be one of [NAME, UPDATE_AT]"),
        (
            "events/lineage?after=2025-03-02",
            400,
            "query param after must be a full time with a zone, such as 2026-03-02T08:15:00Z",
        ),
        ("jobs?limit=-1", 400, ["query param limit must be greater than or equal to 0"]),
        ("lineage", 400, ["query param nodeId is required"]),
        ("search?q=%20", 400, ["query param q must not be blank"]),
        ("search?q=a&after=2025-13-01", 400, ["query param after must be a date, such as 2026-03-02"]),
        (f"jobs/runs/{RUN}/facets", 400, ["query param type is required"]),
    ],
)
def test_errors(marquez, path, status, body):
    reply = marquez.request(path)
    expected = {"errors": body} if isinstance(body, list) else {"code": status, "message": body}
    assert (reply.status_code, reply.json()) == (status, expected)


@pytest.mark.parametrize("query", ["", "period=year", "period=WEEK", "period=WEEK&timezone=../x"])
def test_the_errors_of_stats_are_plain_text(marquez, query):
    reply = marquez.request(f"stats/jobs?{query}")
    assert (reply.status_code, reply.headers["Content-Type"]) == (400, "text/plain; charset=utf-8")


@pytest.mark.parametrize(
    ("method", "path", "advice"),
    [
        ("PUT", "namespaces/shop", "`ownership` facet"),
        ("PUT", "tags/pii/", "`tags` facet"),
        ("PUT", "tags/pii", "`tags` facet"),
        ("POST", f"{dataset_path('a/b')}/tags/pii", "`tags` facet"),
        ("DELETE", f"{dataset_path('orders')}/fields/total/tags/pii", "`tags` facet"),
        ("POST", f"{job_path('kid')}/tags/pii", "`tags` facet"),
        ("DELETE", dataset_path("orders"), "wakeline retire"),
        ("DELETE", job_path("kid"), "wakeline retire"),
        ("DELETE", "namespaces/shop", "wakeline retire"),
        ("PUT", "sources/x", "`dataSource` facet"),
        ("PUT", dataset_path("x"), "DatasetEvent"),
        ("PUT", job_path("x"), "JobEvent"),
        ("POST", f"{job_path('kid')}/runs", "RunEvent"),
        ("POST", f"jobs/runs/{RUN}/abort", "RunEvent"),
        ("POST", "search", "This route takes GET."),
    ],
)
def test_a_write_is_refused_with_our_way_to_do_it(marquez, method, path, advice):
    reply = marquez.request(path, method)
    assert reply.status_code == reply.json()["code"] == 405
    assert advice in reply.json()["message"]


def test_the_neighbouring_routes_keep_their_dialects(marquez):
    request = marquez.deployment.request
    assert request("POST", "/api/v1/lineage", json=run_event("posted")).json()["id"].startswith("evt-")
    assert request("POST", "/api/v1/lineage", json={}).json()["code"] == "VALIDATION_ERROR"
    assert request("PUT", "/api/v1/lineage").json()["statusCode"] == 405
    assert marquez.get("events", timestamp=0, entityCreated="*")["data"]
    assert marquez.get("events/subscriptions")["data"] == []
