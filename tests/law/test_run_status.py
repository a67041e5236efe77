"""What a run's parent, children and producer tell about it, in any order of delivery."""

from random import Random

import pytest

from tests.support.events import at, dataset, facet, new_run_id, parent_facet, run_event
from tests.support.histories import HERE
from tests.support.in_process import InProcess
from wakeline_schemas.times import parse_event_time
from wakeline_service.queries.run_status import statuses_of
from wakeline_store.mongo.window import Window

SPARK = {"jobType": facet(processingType="BATCH", integration="SPARK")}
AIRFLOW = {"jobType": facet(processingType="BATCH", integration="AIRFLOW")}


def event(job, kind, second, run=None, under=None, inputs=(), outputs=(), facets=(), **more):
    parent = {"parent": parent_facet(*under, HERE)} if under else {}
    return run_event(
        job,
        kind,
        namespace=HERE,
        run_id=run,
        time=at(second),
        inputs=[dataset(name, HERE) for name in inputs],
        outputs=[dataset(name, HERE) for name in outputs],
        run_facets=parent | dict(facets),
        **more,
    )


@pytest.fixture(params=[None, 1], ids=["in one batch", "in disorder"])
def load(product, request):
    return lambda *events: product.load(list(events), request.param and Random(request.param))


def runs_of(product, stored, job):
    return product.get("runs", jobNamespace=stored.namespace, jobName=job).json()["runs"]


def only_run(product, stored, job):
    (run,) = runs_of(product, stored, job)
    return product.get(f"runs/{run['id']}").json()


def test_a_spark_run_stays_failed_and_is_no_baseline(product, load):
    run = new_run_id()
    failing = {"run": run, "inputs": ["new"], "outputs": ["out"], "job_facets": SPARK}
    stored = load(
        event("write", "COMPLETE", 0, inputs=["old"], outputs=["out"], job_facets=SPARK),
        event("write", "START", 10, **failing),
        event("write", "FAIL", 12, facets={"spark.exception": facet(message="boom")}, **failing),
        event("write", "COMPLETE", 13, **failing),
    )
    found = product.get(f"runs/{runs_of(product, stored, 'write')[0]['id']}").json()
    assert (found["state"], found["durationMs"], found["error"]["message"]) == ("FAIL", 2_000, "boom")
    assert ("reads", ("dataset", "old"), ("job", "write")) in stored.relations()


def test_only_a_later_run_of_the_same_work_makes_a_failure_good(product, load):
    dag = ("dag", new_run_id())

    def mapped(kind, second, index, **more):
        own = {"airflow": facet(taskInstance={"map_index": index})}
        return event("mapped", kind, second, under=dag, facets=own, job_facets=AIRFLOW, **more)

    stored = load(
        event("dag", "START", 0, dag[1]),
        mapped("FAIL", 1, 0),
        mapped("FAIL", 2, 1),
        mapped("COMPLETE", 6, 1, outputs=["x"]),
        mapped("COMPLETE", 7, 2),
        event("copy", "COMPLETE", 1, under=dag, outputs=["a"]),
        event("copy", "FAIL", 2, under=dag, outputs=["a"]),
        event("copy", "FAIL", 3, under=dag, outputs=["b"]),
        event("copy", "COMPLETE", 8, under=dag, outputs=["b"]),
        event("copy", "COMPLETE", 9, outputs=["a"]),
        event("dag", "COMPLETE", 10, dag[1]),
    )
    found = only_run(product, stored, "dag")
    assert (found["state"], found["failedChildren"]) == ("COMPLETE", 2)
    assert [status_at(product, found, second).failed_children for second in (1, 5, 7, 9)] == [0, 4, 3, 2]


def status_at(product, record, second):
    async def read():
        generation = await product.backends[0].folds.folded()
        (run,) = await generation.runs.identified_by(record["id"])
        known = Window(None, parse_event_time(at(second)).micros)
        return (await statuses_of(generation, [run.summary()], known))[run.key]

    return product.run(read())


def test_a_run_without_an_ending_is_abandoned_once_its_parent_has_ended(product, load):
    app = ("app", new_run_id())
    stored = load(
        event("app", "START", 0, app[1]),
        event("left", "START", 1, under=app),
        event("done", "COMPLETE", 2, under=app),
        event("app", "COMPLETE", 5, app[1]),
    )
    left = only_run(product, stored, "left")
    assert (left["state"], left["abandoned"], left["durationMs"]) == ("RUNNING", True, None)
    assert not only_run(product, stored, "done")["abandoned"]
    assert not status_at(product, left, 4).is_abandoned


def test_a_writes_edge_shows_the_latest_run_to_name_its_output(product, load):
    slow = new_run_id()
    stored = load(
        event("load", "COMPLETE", 0, outputs=["eu"]),
        event("load", "START", 2, slow, outputs=["eu"]),
        event("load", "FAIL", 4, slow),
        event("load", "COMPLETE", 6, outputs=["us"]),
    )
    job = runs_of(product, stored, "load")[0]["job"]

    def states(**period):
        edges = product.get("relations", asset=job, scope="all", **period).json()["relations"]
        return {product.get(f"assets/{e['to']}").json()["name"]: e["lastRun"]["state"] for e in edges}

    assert states() == states(asOf=at(7)) == {"eu": "FAIL", "us": "COMPLETE"}
    assert [states(asOf=at(second))["eu"] for second in (1, 3, 5)] == ["COMPLETE", "RUNNING", "FAIL"]


def test_a_run_lists_what_its_descendants_used(product, load):
    dag, task = ("dag", new_run_id()), ("task", new_run_id())
    rooted = {"parent": parent_facet(*task, HERE) | {"root": parent_facet(*dag, HERE)}}
    stored = load(
        event("dag", "START", 0, dag[1], under=task),
        event("task", "START", 1, task[1], inputs=["a"], job_facets={"parent": parent_facet(*dag, HERE)}),
        event("query", "COMPLETE", 2, facets=rooted, outputs=["b"]),
    )
    found = only_run(product, stored, "dag")
    assert [[each["name"] for each in found[side]] for side in ("inputs", "outputs")] == [["a"], ["b"]]
    assert ("parent", ("job", "dag"), ("job", "task")) in stored.relations()
    assert [run["jobName"] for run in product.get("runs", rootRunId=dag[1]).json()["runs"]] == ["query"]


def test_airflows_facets_give_the_order_of_tasks(load):
    tasks = {"a": {"downstream_task_ids": ["group.b"]}, "group.b": {"downstream_task_ids": []}}
    of_task = facet(task={"task_id": "group.b", "downstream_task_ids": "['c', 'd']"})
    stored = load(
        event("dag", "START", 0, job_facets=AIRFLOW | {"airflow": facet(tasks=tasks)}),
        event("dag.group.b", "START", 1, facets={"airflow": of_task}, job_facets=AIRFLOW),
    )
    order = {(first[1], then[1]) for kind, first, then in stored.relations() if kind == "precedes"}
    assert order == {("dag.a", "dag.group.b"), ("dag.group.b", "dag.c"), ("dag.group.b", "dag.d")}


def test_a_run_takes_its_start_from_sparks_placeholder_job(product, load):
    run = new_run_id()
    stored = load(
        event("unknown", "START", 0, run, job_facets=SPARK),
        event("app.write", "COMPLETE", 1, under=("unknown", run), job_facets=SPARK),
        event("app", "COMPLETE", 4, run, job_facets=SPARK),
    )
    assert set(stored.assets()) == {("job", "app"), ("job", "app.write")}
    assert only_run(product, stored, "app")["durationMs"] == 4_000


def test_a_run_shows_the_exact_partition(product, load):
    bucket = f"s3://{HERE}"
    stored = load(
        *(
            event("copy", "COMPLETE", day)
            | {"inputs": [dataset(f"t/day={day}", bucket)], "outputs": [dataset("t", bucket)]}
            for day in (1, 2)
        )
    )
    runs = [product.get(f"runs/{run['id']}").json() for run in runs_of(product, stored, "copy")]
    used = [(each["name"], each.get("partition")) for run in runs for each in run["inputs"] + run["outputs"]]
    assert used == [("t", "t/day=2"), ("t", None), ("t", "t/day=1"), ("t", None)]


def test_pruning_keeps_the_placeholder_start_of_a_run_that_stays(services):
    run = new_run_id()
    with InProcess(services) as own:
        stored = own.load(
            [
                event("unknown", "START", 0, run, job_facets=SPARK),
                event("app", "COMPLETE", 4, run, job_facets=SPARK),
            ]
        )
        own.run(own.backends[0].pruner.prune(4 * 10**15, lambda _count: None))
        assert only_run(own, stored, "app")["durationMs"] == 4_000
