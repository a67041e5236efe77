"""Public events of real producers, sent through Kafka."""

import json

import pytest

from tests.support.cases import CASES_FOLDER, lines_of
from tests.support.catalog import Catalog
from tests.support.deployment import Deployment
from wakeline_lineage.parse.parser import event_id_of

FILES = sorted(CASES_FOLDER.with_name("corpus").glob("*.jsonl"))

pytestmark = pytest.mark.skipif(not FILES, reason="the event corpus is not beside this checkout")


@pytest.fixture(scope="module")
def loaded(services, tmp_path_factory):
    with Deployment(services, tmp_path_factory.mktemp("corpus")) as deployment:
        deployment.start()
        deployment.produce([line for path in FILES for line in lines_of(path)])
        deployment.drain()
        yield deployment


def test_each_distinct_event_is_one_record(loaded):
    assert loaded.get("events")["total"] == 135


def test_only_the_event_without_a_run_id_fails(loaded):
    [failed] = loaded.all("events", status="failed")
    without_run_id = lines_of(FILES[0].with_name("fluentd-invalid.jsonl"))[5]
    assert loaded.request("GET", f"events/{failed['id']}/raw").content == without_run_id
    assert failed["error"]["code"] == "INVALID_EVENT"
    assert "/run/runId" in [fault["path"] for fault in failed["error"]["validationErrors"]]
    assert loaded.get("events", status="processed")["total"] == 134


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_each_payload_equals_what_was_sent(loaded, path):
    for line in lines_of(path):
        assert loaded.get(f"events/{event_id_of(line)}")["payload"] == json.loads(line)


def test_every_id_in_an_event_resolves(loaded):
    events = loaded.all("events")
    asset_ids = {each for event in events for each in event["assetsCreated"]}
    relation_ids = {each for event in events for each in event["relationsCreated"]}
    assert asset_ids == {asset["id"] for asset in loaded.all("assets")}
    assert {loaded.get(f"assets/{each}")["id"] for each in asset_ids} == asset_ids
    relations = [loaded.get(f"relations/{each}") for each in relation_ids]
    assert relations
    assert {relation[end] for relation in relations for end in ("from", "to")} <= asset_ids


def test_a_spark_column_walks_back_to_its_source_columns(loaded):
    catalog, folder = Catalog(loaded), "/tmp/cll_test/"
    for name in (f"{folder}tbl1", *(alias["name"] for alias in catalog.asset(f"{folder}tbl1")["aliases"])):
        traced = catalog.graph(name, column="agg", direction="upstream").traced
        assert traced[f"{folder}cll_source1"] == ["a", "b"]
        assert traced[f"{folder}cll_source2"] == ["a", "c"]
    assert catalog.graph(f"{folder}cll_source2", column="c").traced[f"{folder}tbl1"] == ["agg"]


@pytest.mark.parametrize(
    ("dag", "tasks"),
    [("BQ", ["copy", "download", "upload"]), ("mydag", ["create_task", "drop_task", "insert_task"])],
)
def test_airflow_tasks_hang_under_their_dag(loaded, dag, tasks):
    names = [f"{dag}.{task}" for task in tasks]
    graph = Catalog(loaded).graph(dag, direction="downstream", depth=1)
    assert {edge for edge in graph.edges if "-parent->" in edge} == {
        f"{dag} -parent-> {name}" for name in names
    }
    children = loaded.all("runs", parentRunId=graph.nodes[dag]["latestRun"]["runId"])
    assert sorted(run["jobName"] for run in children) == names


def test_a_column_is_traced_through_a_chain_of_airflow_tasks(loaded):
    traced = Catalog(loaded).graph("result.csv", column="b").traced
    tables = [
        "result.csv",
        "mock-project.test.upload_cp",
        "mock-project.test.upload",
        "copied.csv",
        "test.csv",
    ]
    assert traced == {table: ["b"] for table in tables}
