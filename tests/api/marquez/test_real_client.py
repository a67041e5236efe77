"""Marquez's own Python client, and `wakeline pull marquez`, read the sample and the captured events."""

import inspect
import json

import pytest
from jsonschema import Draft202012Validator
from marquez_client import MarquezClient

from tests.support.deployment import Deployment
from tests.support.events import dataset_event, job_event
from tests.support.marquez import Marquez, job_path
from tests.support.sample import SAMPLE
from tests.support.shared import SHARED

CAPTURED = [
    line for path in sorted(SHARED.glob("captured/*.jsonl")) for line in path.read_bytes().splitlines()
]
STATES = {"COMPLETE": "COMPLETED", "FAIL": "FAILED", "ABORT": "ABORTED"}
# `list_events` asks for a route that Marquez does not have either.
READ_CALLS = {name for name in vars(MarquezClient) if name.startswith(("get_", "list_"))} - {"list_events"}
REPLIES = {
    "get_namespace": "Namespace",
    "list_namespaces": "Namespaces",
    "get_source": "Source",
    "list_sources": "Sources",
    "list_tags": "Tags",
    "get_dataset": "Dataset",
    "list_datasets": "Datasets",
    "get_dataset_version": "DatasetVersion",
    "list_dataset_versions": "DatasetVersions",
    "get_job": "Job",
    "list_jobs": "Jobs",
    "get_job_run": "Run",
    "list_job_runs": "Runs",
}


class CheckedClient:
    """Notes each call, and holds its reply against `/openapi.json`."""

    def __init__(self, marquez):
        self.called = set()
        self._client = marquez.client
        self._components = marquez.deployment.get("/openapi.json")["components"]

    def __getattr__(self, name):
        def call(*args, **options):
            reply = getattr(self._client, name)(*args, **options)
            schema = f"#/components/schemas/Marquez{REPLIES.get(name, 'FieldGraph')}"
            if name not in self.called or name.startswith("list_"):
                Draft202012Validator({"$ref": schema, "components": self._components}).validate(reply)
            self.called.add(name)
            return reply

        assert inspect.ismethod(getattr(self._client, name))
        return call


@pytest.fixture(scope="module", params=["sample", "captured"])
def marquez(request, services, tmp_path_factory):
    events = [each for each in SAMPLE if each.endswith(b"}")] if request.param == "sample" else CAPTURED
    if not events:
        pytest.skip("the captured events are not beside this checkout")
    directory = tmp_path_factory.mktemp(request.param)
    with Deployment(services, directory, create_topic=False, kafka_bootstrap=None) as deployment:
        started = Marquez(deployment.start())
        started.send(*events, job_event("declared"), dataset_event("declared"))
        yield started


def test_every_read_call_works_and_agrees_with_the_others_and_with_our_own_api(marquez):
    client, native = CheckedClient(marquez), marquez.deployment
    assets = [each for each in native.all("assets") if not each["retired"]]
    namespaces = client.list_namespaces()["namespaces"]
    assert [each["name"] for each in namespaces] == sorted({"default", *(a["namespace"] for a in assets)})
    datasets, jobs = [], []
    for namespace in namespaces:
        assert client.get_namespace(namespace["name"]) == namespace
        datasets += client.list_datasets(namespace["name"], limit=1_000)["datasets"]
        jobs += client.list_jobs(namespace["name"], limit=1_000)["jobs"]
    ours = [(each["namespace"], each["name"]) for each in assets if each["type"] == "dataset"]
    assert [(each["namespace"], each["name"]) for each in datasets] == ours
    assert len({(each["namespace"], each["name"]) for each in jobs}) == len(assets) - len(ours)

    sources = {each["name"]: each for each in client.list_sources()["sources"]}
    assert sources.keys() == {"default", *(each["sourceName"] for each in datasets)}
    assert all(client.get_source(name) == source for name, source in sources.items())
    tagged = [*datasets, *jobs, *(field for each in datasets for field in each["fields"])]
    assert [each["name"] for each in client.list_tags()["tags"]] == sorted(
        {t for e in tagged for t in e["tags"]}
    )

    versions = {}
    for dataset in datasets:
        name = dataset["namespace"], dataset["name"]
        assert client.get_dataset(*name) == dataset
        listed = client.list_dataset_versions(*name, limit=1_000)
        assert listed["totalCount"] == len(listed["versions"])
        versions |= {(*name, each["version"]): each for each in listed["versions"]}
        current = client.get_dataset_version(*name, dataset["currentVersion"])
        assert current == versions[*name, dataset["currentVersion"]]

    runs = []
    for job in jobs:
        name = job["namespace"], job["name"]
        assert client.get_job(*name) == job
        runs += (own := client.list_job_runs(*name, limit=1_000)["runs"])
        assert all(each in own for each in job["latestRuns"] or ())
        if own:
            assert client.get_job_run(own[0]["id"]) == own[0]
        known = {
            each["version"] for each in marquez.get(f"{job_path(job['name'], name[0])}/versions")["versions"]
        }
        assert {job["currentVersion"], *(r["jobVersion"]["version"] for r in own if r["jobVersion"])} - {
            None
        } == known
    expected = [(r["runId"], STATES.get(r["state"], "RUNNING"), r["startedAt"]) for r in native.all("runs")]
    assert sorted((run["id"], run["state"], run["startedAt"]) for run in runs) == sorted(expected)
    for run in runs:
        for use in run["inputDatasetVersions"]:
            assert tuple(use["datasetVersionId"].values()) in versions
        for use in run["outputDatasetVersions"]:
            assert versions[*use["datasetVersionId"].values()]["createdByRun"] == run

    check_column_lineage(client, datasets, jobs, versions)
    assert client.called == READ_CALLS


def check_column_lineage(client, datasets, jobs, versions):
    derived = [each for each in datasets if each["columnLineage"]]
    assert derived
    for dataset in derived:
        name, columns = (dataset["namespace"], dataset["name"]), dataset["columnLineage"]
        graph = client.get_column_lineage_by_dataset(*name, depth=1)["graph"]
        assert {each["data"]["field"] for each in graph if each["inEdges"]} == {
            each["name"] for each in columns
        }
        of_one = client.get_column_lineage_by_dataset_field(*name, columns[0]["name"], with_downstream=True)
        assert columns[0]["name"] in {each["data"]["field"] for each in of_one["graph"]}
        for node in client.get_column_lineage_by_dataset(*name, version=dataset["currentVersion"])["graph"]:
            data = node["data"]
            assert node["id"].endswith(f"#{data['datasetVersion']}")
            assert (data["namespace"], data["dataset"], data["datasetVersion"]) in versions
    writer = next(job for job in jobs if any(each["id"] in job["outputs"] for each in derived))
    assert client.get_column_lineage_by_job(writer["namespace"], writer["name"])["graph"]


def test_every_search_result_is_a_node_of_its_graph_unless_it_is_a_symlink(marquez):
    results = marquez.get("search", q="orders", limit=15)["results"]
    assert len(results) > 3
    aliases = {each["to"] for each in marquez.deployment.all("relations", type="alias")}
    symlinks = {each["name"] for each in marquez.deployment.all("assets") if each["id"] in aliases}
    for result in results:
        graph = marquez.graph(result["nodeId"], depth=1)
        assert result["nodeId"] in graph or result["name"] in symlinks
        for node in graph.values():
            assert all(edge in graph[edge["destination"]]["inEdges"] for edge in node["outEdges"])


def test_a_pull_into_another_wakeline_gives_the_same_run_events(marquez, services, tmp_path):
    def run_events(deployment):
        return {each["id"] for each in deployment.all("events", status="processed") if each["runId"]}

    source = marquez.deployment
    with Deployment(services, tmp_path, create_topic=False, kafka_bootstrap=None) as target:
        arguments = ("pull", "marquez", "--url", source.url, "--json", "--page-size", 100)
        pulled = target.start().cli(*arguments, env={"MARQUEZ_TOKEN": source.token})
        assert pulled.returncode == 0, pulled.stderr
        target.drain()
        assert json.loads(pulled.stdout) == {"sent": len(run_events(source)), "refused": 0}
        assert run_events(target) == run_events(source) != set()
