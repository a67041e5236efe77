"""Marquez's three graphs, over our edges."""

import pytest

from tests.support.events import (
    DATASET_NAMESPACE,
    at,
    column_lineage_facet,
    dataset,
    dataset_event,
    facet,
    parent_facet,
    run_event,
    schema_facet,
    symlinks_facet,
)
from tests.support.marquez import dataset_path, job_path

CLEAN, MART = "0195566e-0000-7000-8000-000000000001", "0195566e-0000-7000-8000-000000000002"


def table(name):
    return f"dataset:{DATASET_NAMESPACE}:{name}"


def field(name, column):
    return f"datasetField:{DATASET_NAMESPACE}:{name}:{column}"


def derived(name, column, source, **facets):
    lineage = column_lineage_facet(**{column: [source]})
    return dataset(name, schema=schema_facet(**{column: "int"}), columnLineage=lineage, **facets)


def names(graph):
    return {node["data"]["name"] for node in graph.values()}


@pytest.fixture(scope="module", autouse=True)
def pipeline(marquez):
    raw = dataset("raw", schema=schema_facet("cents", "unused"))
    marquez.send(
        run_event(
            "clean", run_id=CLEAN, inputs=[raw], outputs=[derived("orders", "total", ("raw", "cents"))]
        ),
        run_event("audit", time=at(1), inputs=["raw"], run_facets={"parent": parent_facet("dag")}),
        run_event(
            "mart",
            run_id=MART,
            time=at(2),
            inputs=["orders"],
            outputs=[derived("sums", "sum", ("orders", "total"))],
        ),
        run_event("report", time=at(3), inputs=["sums"]),
    )


def test_depth_counts_jobs_in_any_direction(marquez):
    first = {"clean", "raw", "orders"}
    assert names(marquez.graph("job:shop:clean", depth=0)) == first
    assert names(marquez.graph("job:shop:clean", depth=1)) == first | {"dag.audit", "mart", "sums"}
    assert names(marquez.graph("job:shop:clean")) == first | {"dag.audit", "mart", "sums", "report"}
    assert names(marquez.graph("job:shop:dag")) == {"dag"}


def test_a_dataset_starts_at_its_writer_or_else_a_reader(marquez):
    marquez.send(dataset_event("alone"))
    assert marquez.graph(table("orders"), depth=0) == marquez.graph("job:shop:clean", depth=0)
    assert names(marquez.graph(table("raw"), depth=0)) == {"dag.audit", "raw"}
    assert names(marquez.graph(table("alone"))) == {"alone"}


def test_nodes_have_exactly_the_keys_by_which_the_java_client_tells_them_apart(marquez):
    graph = marquez.graph("job:shop:clean", depth=0)
    job, orders = graph["job:shop:clean"], graph[table("orders")]
    shared = {"id", "type", "name", "createdAt", "updatedAt", "namespace", "description"}
    of_datasets = {"physicalName", "sourceName", "fields", "tags", "lastModifiedAt", "lastLifecycleState"}
    of_jobs = {"simpleName", "parentJobName", "parentJobUuid", "currentRunUuid", "inputs", "outputs"}
    assert (orders["type"], orders["data"].keys()) == ("DATASET", shared | of_datasets)
    assert (job["type"], job["data"].keys()) == ("JOB", shared | of_jobs | {"location", "latestRun"})
    assert job["data"]["currentRunUuid"] == job["data"]["latestRun"]["id"] == CLEAN
    assert job["inEdges"] == [{"origin": table("raw"), "destination": "job:shop:clean"}]
    assert (
        job["outEdges"] == orders["inEdges"] == [{"origin": "job:shop:clean", "destination": table("orders")}]
    )


@pytest.mark.parametrize(
    ("namespace", "name"),
    [
        ("arn:aws:glue:eu-west-1:123456789012", "table/db/t"),
        ("file", "file:/tmp/x"),
        ("postgres://db:None", "a.b"),
        ("s3://bucket", "2024/x"),
        ("kafka://" + ",".join(f"b{n}:9092" for n in range(30)), "topic"),
        ("odd {x} %2F", "a:b#c ?{é}%2F"),
        ("hash", f"a#{CLEAN}"),
    ],
)
def test_every_name_works_in_a_node_id_and_in_a_path(marquez, namespace, name):
    output = dataset(name, namespace, columnLineage=column_lineage_facet(**{"c:1": [("odd", "a")]}))
    marquez.send(run_event("w:1", namespace=namespace, outputs=[output]))
    ids = {f"dataset:{namespace}:{name}", f"job:{namespace}:w:1"}
    assert [marquez.graph(each).keys() for each in ids] == [ids, ids]
    column = f"datasetField:{namespace}:{name}:c:1"
    assert marquez.graph(column, "column-lineage").keys() == {column, field("odd", "a")}
    assert marquez.client.get_dataset(namespace, name)["name"] == name
    assert marquez.client.get_job(namespace, "w:1")["namespace"] == namespace


def test_jobs_that_go_by_one_name_are_one_node(marquez):
    marquez.send(
        run_event("same", run_facets={"parent": parent_facet("the")}, inputs=["same"], outputs=["same1"]),
        run_event("the.same", inputs=["same"], outputs=["same2"]),
    )
    job = marquez.graph("job:shop:the.same")["job:shop:the.same"]
    assert [each["name"] for each in job["data"]["outputs"]] == ["same1", "same2"]
    assert (len(job["inEdges"]), len(job["outEdges"])) == (1, 2)


def test_neither_a_failure_nor_a_writer_that_moved_on_erases_lineage(marquez):
    drop = facet(lifecycleStateChange="DROP")
    marquez.send(
        run_event("copy", time=at(0), inputs=["z"], outputs=[dataset("dropped", lifecycleStateChange=drop)]),
        run_event("copy", time=at(1), inputs=["a"], outputs=["x"]),
        run_event("copy", time=at(2), inputs=["b"], outputs=["y"]),
        run_event("copy", "FAIL", time=at(3)),
    )
    graph = marquez.graph(table("x"))
    assert names(graph) == {"copy", "a", "b", "x", "y"}
    assert graph["job:shop:copy"]["data"]["latestRun"]["state"] == "FAILED"
    assert names(marquez.graph(table("dropped"))) == names(graph) | {"z", "dropped"}
    assert [each["name"] for each in marquez.get(job_path("copy"))["outputs"]] == ["y"]


def test_a_symlink_resolves_to_the_primary_dataset(marquez):
    path = derived("lake/t", "id", ("seed", "id"), symlinks=symlinks_facet("db.t"))
    marquez.send(
        run_event("to_path", outputs=[path]),
        run_event("from_table", time=at(1), inputs=["db.t"], outputs=[derived("view", "id", ("db.t", "ID"))]),
    )
    graph = marquez.graph(table("db.t"))
    assert names(graph) == {"to_path", "lake/t", "from_table", "view"}
    assert graph[table("lake/t")]["outEdges"][0]["destination"] == "job:shop:from_table"
    columns = marquez.graph(table("view"), "column-lineage")
    assert columns.keys() == {field("view", "id"), field("lake/t", "ID"), field("seed", "id")}


def test_a_retired_job_is_left_out(marquez):
    marquez.send(run_event("kept", outputs=["r"]), run_event("old", inputs=["r"]))
    assert names(marquez.graph(table("r"))) == {"kept", "r", "old"}
    assert marquez.deployment.cli("retire", "old").returncode == 0
    assert names(marquez.graph(table("r"))) == {"kept", "r"}


def test_column_lineage(marquez):
    cents, total, final = field("raw", "cents"), field("orders", "total"), field("sums", "sum")

    def graph(node, **parameters):
        return marquez.graph(node, "column-lineage", **parameters)

    whole = graph(final)
    versions = {name: marquez.get(dataset_path(name))["currentVersion"] for name in ("raw", "orders")}
    common = {"namespace": DATASET_NAMESPACE, "transformationDescription": None, "transformationType": None}
    source = common | {"dataset": "raw", "datasetVersion": versions["raw"], "field": "cents"}
    own = {"dataset": "orders", "datasetVersion": versions["orders"], "field": "total", "fieldType": "int"}
    assert whole[total] == {
        "id": total,
        "type": "DATASET_FIELD",
        "data": common | own | {"inputFields": [source]},
        "inEdges": [{"origin": total, "destination": cents}],
        "outEdges": [{"origin": total, "destination": final}],
    }
    assert whole[cents]["data"] == source | {"fieldType": "", "inputFields": []}
    assert whole == graph(table("sums")) == graph("job:shop:mart") == graph(cents, withDownstream="True")
    assert graph(final, depth=0).keys() == graph(final, depth=1).keys() == {total, final}
    assert graph(total).keys() == {cents, total}
    assert graph(table("raw")) == graph(field("raw", "unused"), withDownstream=True) == {}
    for unknown in (table("absent"), field("raw", "absent"), f"{table('raw')}#{CLEAN}"):
        assert marquez.request("column-lineage", nodeId=unknown).status_code == 404


def test_the_column_lineage_of_a_version_is_what_its_run_said(marquez):
    marquez.send(
        run_event("middle", time=at(0), inputs=["old"], outputs=[derived("m", "m", ("old", "a"))]),
        run_event("end", time=at(1), inputs=["m"], outputs=[derived("e", "e", ("m", "m"))]),
        run_event("middle", time=at(2), inputs=["new"], outputs=[derived("m", "m", ("new", "a"))]),
    )
    oldest = {
        name: marquez.get(f"{dataset_path(name)}/versions")["versions"][-1] for name in ("e", "m", "old")
    }
    node = f"{table('e')}#{oldest['e']['version']}"
    graph = marquez.graph(node, "column-lineage")
    columns = {"e": "e", "m": "m", "old": "a"}
    assert graph.keys() == {
        f"{field(name, each)}#{oldest[name]['version']}" for name, each in columns.items()
    }
    assert graph == marquez.graph(
        f"job:shop:end#{marquez.get(job_path('end'))['currentVersion']}", "column-lineage"
    )
    assert field("new", "a") in marquez.graph(table("e"), "column-lineage")
    assert marquez.request("column-lineage", nodeId=node, withDownstream=True).json()["code"] == 400


def test_the_runs_upstream_end_at_an_input_that_no_run_wrote(marquez):
    def entry(run_id, writer):
        run = marquez.get(f"jobs/runs/{run_id}")
        return {
            "job": run["jobVersion"],
            "run": {"id": run_id, "start": None, "end": run["endedAt"], "status": "COMPLETED"},
            "inputs": [run["inputDatasetVersions"][0]["datasetVersionId"] | {"producedByRunId": writer}],
        }

    assert marquez.get("runlineage/upstream", runId=MART) == {
        "runs": [entry(MART, CLEAN), entry(CLEAN, None)]
    }
    assert marquez.get("runlineage/upstream", runId=MART, depth=0) == {"runs": [entry(MART, CLEAN)]}
