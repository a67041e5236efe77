"""What an asset was, what changed it, and which runs a run rests on."""

from urllib.parse import quote

import pytest

from tests.support.events import (
    at,
    dataset,
    dataset_event,
    facet,
    new_run_id,
    parent_facet,
    run_event,
    schema_facet,
    symlinks_facet,
)
from tests.support.in_process import InProcess
from tests.support.replies import assert_error
from wakeline_service.answers import run_changes


@pytest.fixture(scope="module")
def product(services):
    with InProcess(services) as started:
        started.store(*_orders())
        yield started


def _orders():
    def load(seconds, sql, inputs, owner, state="COMPLETE", **columns):
        passed = facet(assertions=[{"assertion": "not_null", "column": "id", "success": seconds < 30}])
        table = dataset(
            "shop.public.orders",
            schema=schema_facet(**columns),
            ownership=facet(owners=[{"name": owner}]),
            tags=facet(tags=[{"key": "steward", "value": owner}]),
            dataQualityAssertions=passed,
        )
        outputs = [table] if state == "COMPLETE" else []
        sql = {"sql": facet(query=sql)}
        return run_event("load", state, time=at(seconds), inputs=inputs, outputs=outputs, job_facets=sql)

    return [
        load(0, "select a from raw where d = 1", ["raw"], "ann", id="int", fax="text"),
        load(10, "select a from raw where d = 2", ["raw"], "ann", id="int", fax="text"),
        load(20, "select a from raw where d = 3", [], "ann", "FAIL"),
        load(30, "select b from feed", ["feed"], "bob", id="bigint", email="text"),
    ]


def history(product, name, **parameters):
    reply = product.get(f"assets/{quote(name, safe='')}/history", **parameters)
    assert reply.status_code == 200, reply.text
    return reply.json()


def changes(product, name, **parameters):
    return [(each["at"], each["message"]) for each in history(product, name, **parameters)["history"]]


def test_a_dataset_has_its_own_changes_and_those_of_its_writer(product):
    assert changes(product, "orders") == [
        (at(30), "Columns added: email; removed: fax; retyped: id from int to bigint."),
        (at(30), "Owners gained: bob; lost: ann."),
        (at(30), "The SQL of load changed."),
        (at(30), "Inputs gained: feed; lost: raw."),
        (at(0), "Columns first reported: id, fax."),
    ]
    schema, _, code = history(product, "orders", limit=3)["history"]
    assert [column["name"] for column in schema["columns"]] == ["id", "email"]
    assert (code["previousSql"], code["sql"]) == ("select a from raw where d = 2", "select b from feed")
    assert schema["run"] == code["run"] and code["run"]["endedAt"] == at(30)
    assert changes(product, "orders", offset=4) == changes(product, "orders", before=at(30))


def test_neither_new_literals_nor_a_failed_run_that_says_less_change_a_job(product):
    assert changes(product, "load") == [
        (at(30), "The SQL of load changed."),
        (at(30), "Inputs gained: feed; lost: raw."),
    ]


def test_the_runs_under_one_parent_are_compared_together(product):
    for day, regions in enumerate([("eu", "us"), ("eu", "us"), ("eu", "asia")]):
        parent = {"parent": parent_facet("regions")}
        for number, region in enumerate(regions):
            product.store(
                run_event("mapped", time=at(day * 10 + number), outputs=[region], run_facets=parent)
            )
    assert changes(product, "mapped") == [(at(21), "Outputs gained: asia; lost: us.")]


@pytest.mark.parametrize("name", ["hourly", "clicks"])
def test_a_long_history_says_how_far_it_looked_and_goes_on_from_there(product, monkeypatch, name):
    monkeypatch.setattr(run_changes, "MOST_RUNS", 7)
    for hour in range(30):
        sql = {"sql": facet(query=f"select c{hour // 2 % 2}")}
        product.store(
            run_event("hourly", run_id=f"{hour}", time=at(hour), outputs=["clicks"], job_facets=sql)
        )
    times, reply = [], {"nextBefore": at(100)}
    while before := reply["nextBefore"]:
        reply = history(product, name, before=before)
        assert [reply["nextBefore"] in each["message"] for each in reply["caveats"]] in ([True], [])
        assert len(reply["history"]) <= 3
        times += [each["at"] for each in reply["history"]]
    assert times == [at(hour) for hour in range(28, 0, -2)]


def test_an_asset_as_of_a_time_is_what_it_was_then(product):
    table, job = (f"assets/{history(product, name)['asset']['id']}" for name in ("orders", "load"))
    then = product.get(table, asOf=at(29)).json()
    assert [column["name"] for column in then["columns"]] == ["id", "fax"]
    assert (then["owners"][0]["name"], then["tags"][0]["value"], then["lastSeen"]) == ("ann", "ann", at(10))
    assert [(test["success"], test["at"]) for test in then["tests"]] == [(True, at(10))]
    assert product.get(job, asOf=at(9)).json()["facets"]["sql"]["query"].endswith("d = 1")
    assert product.get(job, asOf=at(20)).json()["latestRun"]["state"] == "FAIL"
    for path in (table, job):
        assert product.get(path, asOf=at(30)).json() == product.get(path).json()
    assert_error(early := product.get(table, asOf=at(-1)), 404)
    assert at(0) in early.json()["message"]
    assert_error(product.get(table, asOf="yesterday"), 400, ["asOf"])


def test_a_name_stands_for_an_id(product):
    path = dataset(
        "warehouse/visits", "s3://lake", symlinks=symlinks_facet(dataset("web.visits", "hive://h"))
    )
    product.store(
        run_event("web.visits", outputs=[path, dataset("warehouse/visits/", "s3a://lake")]),
        *(dataset_event(dataset("crm.leads", namespace)) for namespace in ("mysql://a", "mysql://b")),
    )
    assert history(product, "VISITS")["asset"]["name"] == "web.visits"
    assert history(product, "visits", type="job")["asset"]["type"] == "job"
    assert history(product, "web.visits")["asset"]["type"] == "dataset"
    assert history(product, "warehouse/visits")["asset"]["namespace"] == "s3://lake"
    assert history(product, "leads", namespace="mysql://b")["asset"]["namespace"] == "mysql://b"
    assert_error(several := product.get("assets/leads/history"), 400, ["id"])
    assert [each["namespace"] for each in several.json()["candidates"]] == ["mysql://a", "mysql://b"]


@pytest.mark.parametrize("typed", ["ordres", "public.order", "shop.pubic.orders", "rders"])
def test_an_unknown_name_gets_the_nearest(product, typed):
    assert_error(reply := product.get(f"assets/{typed}/history"), 404)
    assert reply.json()["candidates"][0]["name"] == "shop.public.orders"
    assert "shop.public.orders" in reply.json()["message"]


def test_a_run_rests_on_the_last_runs_that_completed_its_inputs_before_it_ended(product):
    ids = {name: new_run_id() for name in ("old", "used", "failed", "middle", "late", "top", "dag")}

    def run(name, job, seconds, state="COMPLETE", **more):
        return run_event(job, state, run_id=ids[name], time=at(seconds), **more)

    under_dag = {"parent": parent_facet("dag", ids["dag"])}
    product.store(
        run("old", "extract", 0, outputs=[dataset("a", "s3a://b")]),
        run("used", "extract", 10, outputs=[dataset("a", "s3a://b")]),
        run("failed", "extract", 15, "FAIL", outputs=[dataset("a", "s3a://b")]),
        run("middle", "clean", 20, inputs=[dataset("a", "s3://b"), "tidy"], outputs=["tidy"]),
        run("late", "extract", 25, outputs=[dataset("a", "s3a://b")]),
        run("top", "report", 30, "START", inputs=["tidy"], run_facets=under_dag),
        run("dag", "dag", 29, "START"),
    )

    def upstream(name, **parameters):
        reply = product.get(f"runs/{ids[name]}/upstream", **parameters).json()
        names = {each["run"]["id"]: each["run"]["runId"] for each in reply["runs"]}
        return len(reply["caveats"]), [
            (each["run"]["runId"], each["depth"], [names.get(i["writtenBy"]) for i in each["inputs"]])
            for each in reply["runs"]
        ]

    rest = [(ids["middle"], 1, [None, ids["used"]]), (ids["used"], 2, [])]
    assert upstream("top") == (0, [(ids["top"], 0, [ids["middle"]]), *rest])
    assert upstream("dag") == (0, [(ids["dag"], 0, [ids["middle"]]), *rest])
    assert upstream("top", depth=0) == (1, [(ids["top"], 0, [None])])
    assert upstream("old") == (1, [(ids["old"], 0, [])])
    assert_error(product.get(f"runs/{ids['top']}/upstream", depth=101), 400, ["depth"])
    assert_error(product.get("runs/none/upstream"), 404)
