"""Schemas by reporter, partial schemas, tags of columns and models, and the results of data tests."""

import json
from itertools import permutations
from random import Random

import pytest

from tests.support.changes import ChangeRecorder
from tests.support.events import at, dataset, dataset_event, encode, facet, run_event, schema_facet
from wakeline_lineage.parse.parser import event_id_of
from wakeline_schemas.ids import parse_event_id

DBT = {"jobType": facet(integration="DBT", jobType="MODEL", processingType="BATCH")}


def writes(ns, second, *columns, job="writer"):
    table = dataset("t", ns, schema=schema_facet(*columns))
    return run_event(job, namespace=ns, time=at(second), outputs=[table])


def reads(ns, second, *columns, job="writer"):
    table = dataset("t", ns, schema=schema_facet(*columns))
    return run_event(job, namespace=ns, time=at(second), inputs=[table])


def declares(ns, second, *columns):
    return dataset_event(dataset("t", ns, schema=schema_facet(*columns)), time=at(second))


def documents(ns, second, tags=(), **descriptions):
    fields = [{"name": name, "description": text} for name, text in descriptions.items()]
    table = dataset("t", ns, schema=facet(fields=fields))
    run_facets = {"tags": facet(tags=list(tags))}
    return run_event(
        "model", namespace=ns, time=at(second), outputs=[table], job_facets=DBT, run_facets=run_facets
    )


def checks(ns, second, place, **assertion):
    results = {"dataQualityAssertions": facet(assertions=[{"assertion": "not_null"} | assertion])}
    return run_event("check", namespace=ns, time=at(second), inputs=[dataset("t", ns) | {place: results}])


def table(product, ns, path="", name="t"):
    [found] = product.get("assets", namespace=ns, name=name).json()["assets"]
    return product.get(f"assets/{found['id']}{path}").json()


def history(product, ns, name="t"):
    versions = table(product, ns, "/schemas", name)["schemas"]
    return [(each["added"], each["removed"]) for each in versions]


def column_changes(changes):
    return [
        (kind, [column["name"] for column in json.loads(field[value])])
        for change in changes
        for kind, value in (("Added", "newValue"), ("Deleted", "oldValue"))
        for field in change.get("changeDescription", {}).get(f"fields{kind}", ())
        if field["name"] == "columns"
    ]


def one_by_one(recorder, events):
    return [change for event in events for change in recorder.changes_from(event)]


def erase(recorder, event):
    recorder.run(recorder.backends[0].remover.erase(parse_event_id(event_id_of(encode(event)))))


def test_two_views_of_a_table_are_no_change(recorder, ns):
    events = [writes(ns, 0, "a"), reads(ns, 1, "a", "dt"), writes(ns, 2, "a"), reads(ns, 3, "a", "dt")]
    both = writes(ns, 4, "a") | {"inputs": events[1]["inputs"]}
    assert column_changes(one_by_one(recorder, [*events, both, reads(ns, 5, "a", "dt")])) == []
    assert history(recorder, ns) == [(["a"], []), ([], [])]


@pytest.mark.parametrize("together", [False, True])
@pytest.mark.parametrize("report", [writes, reads, declares])
def test_a_change_that_is_undone_is_two_changes(recorder, ns, report, together):
    recorder.changes_from(report(ns, 0, "a", "b"), reads(ns, 1, "a", job="other"))
    events = [report(ns, 2, "a"), report(ns, 3, "a"), report(ns, 4, "a", "b")]
    changes = recorder.changes_from(*events) if together else one_by_one(recorder, events)
    assert column_changes(changes) == [("Deleted", ["b"]), ("Added", ["b"])]
    assert [c["currentVersion"] for c in changes if c["entityType"] == "table"] == [1.1, 1.2]
    assert history(recorder, ns) == [(["a", "b"], []), ([], []), ([], ["b"]), (["b"], [])]


def test_a_change_that_readers_see_after_the_writer_is_told_once(recorder, ns):
    def round_of(second, *columns):
        return [writes(ns, second, *columns), *(reads(ns, second + n, *columns, job=f"r{n}") for n in (1, 2))]

    events = [*round_of(0, "a", "b"), *round_of(10, "a"), *round_of(20, "a", "b"), *round_of(30, "a")]
    told = [("Deleted", ["b"]), ("Added", ["b"]), ("Deleted", ["b"])]
    assert column_changes(one_by_one(recorder, events)) == told
    assert history(recorder, ns) == [(["a", "b"], []), ([], ["b"]), (["b"], []), ([], ["b"])]


def test_a_late_schema_is_history_and_no_news(recorder, ns):
    assert column_changes(one_by_one(recorder, [writes(ns, 5, "a"), writes(ns, 0, "a", "b")])) == []
    assert history(recorder, ns) == [(["a", "b"], []), ([], ["b"])]


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_a_partial_schema_adds_and_removes_nothing(recorder, ns, order):
    events = [
        writes(ns, 0, "ID", "city"),
        documents(ns, 1, id="The key", note=None),
        documents(ns, 2, city="Where"),
    ]
    changes = one_by_one(recorder, [events[each] for each in order])
    assert "Deleted" not in dict(column_changes(changes))
    assert [tuple(column.values()) for column in table(recorder, ns)["columns"]] == [
        ("ID", "text", "The key"),
        ("city", "text", "Where"),
        ("note", None, None),
    ]
    assert history(recorder, ns) == [(["ID", "city"], [])]


def test_many_readers_leave_the_dataset_no_larger(recorder, ns):
    def size():
        document = recorder.run(stored())
        return {name: len(v) if isinstance(v, list) else 0 for name, v in document.items()}

    async def stored():
        generation = await recorder.backends[0].folds.folded()
        return await generation.assets.collection.find_one({"namespace": ns, "name": "t"})

    recorder.changes_from(reads(ns, 0, "a"))
    before = size()
    recorder.changes_from(*(reads(ns, n, f"c{n}", job=f"r{n}") for n in range(1, 50)))
    assert size() == before


def test_tags_belong_to_their_column_or_to_the_model_s_output(recorder, ns):
    tags = [{"key": "pii", "value": "email", "field": "email"}, {"key": "tier", "value": "gold"}]
    of_run = [{"key": "daily", "value": "true", "source": "DBT"}, {"key": "version", "source": "CLIENT"}]
    recorder.changes_from(writes(ns, 0, "id", "email"))
    [change] = recorder.changes_from(dataset_event(dataset("t", ns, tags=facet(tags=tags)), time=at(1)))
    assert [each["name"] for each in change["changeDescription"]["fieldsAdded"]] == [
        "columns.email.tags",
        "tags",
    ]
    recorder.changes_from(documents(ns, 2, of_run, id=None))
    found = table(recorder, ns)
    assert found["tags"] == [{"key": "daily", "value": "true"}, {"key": "tier", "value": "gold"}]
    assert [column.get("tags") for column in found["columns"]] == [None, [{"key": "pii", "value": "email"}]]
    for tag in ("pii", "pii=email", "tier", "daily"):
        assert recorder.get("assets", namespace=ns, tag=tag).json()["total"] == 1
    recorder.changes_from(documents(ns, 3, of_run[1:], id=None))
    assert table(recorder, ns)["tags"] == [{"key": "tier", "value": "gold"}]


def results(product, ns, name="t"):
    return {
        each["name"] or each["column"]: each["success"] for each in table(product, ns, name=name)["tests"]
    }


@pytest.mark.parametrize("step", [1, -1])
def test_each_data_test_keeps_its_latest_result_until_that_is_erased(recorder, ns, step):
    events = [
        checks(ns, 0, "inputFacets", name="paid", success=True),
        checks(ns, 1, "inputFacets", name="paid", success=False),
        checks(ns, 2, "facets", column="id", success=True),
        checks(ns, 3, "inputFacets", column="city", success=True),
        checks(ns, 4, "inputFacets", name="paid", success="perhaps"),
    ]
    one_by_one(recorder, events[::step])
    assert results(recorder, ns) == {"paid": False, "id": True, "city": True}
    erase(recorder, events[1])
    assert results(recorder, ns) == {"paid": True, "id": True, "city": True}
    recorder.changes_from(
        dataset_event(dataset("t", ns, dataQualityAssertions={"_deleted": True}), time=at(5))
    )
    assert results(recorder, ns) == {}


def test_pruning_keeps_what_columns_tags_and_tests_rest_on(services, ns):
    events = [
        writes(ns, 0, "id", "city"),
        documents(ns, 1, [{"key": "daily", "source": "DBT"}], id="The key"),
        documents(ns, 2, [{"key": "daily", "source": "DBT"}], city="Where"),
        checks(ns, 3, "inputFacets", name="paid", success=False),
        *(checks(ns, second, "inputFacets", name="id", success=True) for second in (4, 5, 6)),
        run_event("writer", namespace=ns, time=at(7), outputs=[dataset("t", ns)]),
    ]
    with ChangeRecorder(services) as product:
        product.changes_from(*events)
        before = table(product, ns)
        product.run(product.backends[0].pruner.prune(4 * 10**15, lambda _count: None))
        assert product.get("events").json()["total"] == len(events) - 2
        assert table(product, ns) == before


@pytest.mark.parametrize("seed", [None, 1])
def test_captured_events_change_no_schema(services, shared, seed):
    files = sorted((shared / "captured").glob("*.jsonl"))
    events, changes, random = (
        [line for f in files for line in f.read_bytes().splitlines()],
        [],
        Random(seed or 0),
    )
    if seed:
        random.shuffle(events)
    with ChangeRecorder(services) as product:
        while events:
            size = random.randint(1, 12)
            changes += product.changes_from(*events[:size])
            del events[:size]
        assert "Deleted" not in dict(column_changes(changes))
        tables = {each["name"]: each for each in product.get("assets", type="dataset").json()["assets"]}
        assert not [name for name in tables if name == "c" or "dbt_test__audit" in name]
        for each in tables.values():
            versions = product.get(f"assets/{each['id']}/schemas").json()["schemas"]
            assert not any(v["added"] or v["removed"] or v["retyped"] for v in versions[1:])
        ns = tables["shop.raw.customers"]["namespace"]
        columns = table(product, ns, name="shop.raw.customers")["columns"]
        assert [column["name"] for column in columns] == ["customer_id", "email", "full_name", "country"]
        assert results(product, ns, "shop.analytics.fct_orders") == {
            "not_null_fct_orders_paid": False,
            "unique_fct_orders_order_id": True,
        }
        assert table(product, ns, name="shop.analytics.dim_customers")["tags"] == [
            {"key": "pii", "value": "true"}
        ]
