"""What is announced, and what is not."""

import asyncio
import json
import uuid
from unittest.mock import ANY

import pytest
from pymongo.errors import ConnectionFailure

from tests.support.changes import ChangeRecorder, hours_ago
from tests.support.events import (
    PRODUCER,
    dataset,
    dataset_event,
    encode,
    facet,
    job_event,
    new_run_id,
    run_event,
    schema_facet,
)
from tests.support.replaying import broken, id_of
from wakeline_schemas.changes.naming import entity_id, qualified_name, split_qualified_name
from wakeline_service.ingest.ingestor import Message
from wakeline_store.graph.outbox import Outbox

DROP = facet("LifecycleStateChangeDataset", lifecycleStateChange="DROP")


def table(ns, **facets):
    return dataset_event(dataset("t", ns, **facets), time=hours_ago())


def run(ns, state="COMPLETE", job="j", *, reads=(), writes=(), **fields):
    inputs, outputs = (
        [dataset(n, ns) if isinstance(n, str) else n for n in side] for side in (reads, writes)
    )
    return run_event(
        job, state, namespace=ns, inputs=inputs, outputs=outputs, **{"time": hours_ago()} | fields
    )


def headlines(changes):
    return [
        (
            c["eventType"],
            c["entityFullyQualifiedName"].partition(".")[2],
            c["previousVersion"],
            c["currentVersion"],
        )
        for c in changes
    ]


def described(change):
    """The non-empty arrays of the ChangeDescription, with lists read from their JSON text."""
    description = change["changeDescription"]
    assert description.keys() == {"previousVersion", "fieldsAdded", "fieldsUpdated", "fieldsDeleted"}
    assert description["previousVersion"] == change["previousVersion"]
    lists = ("columns", "owners", "tags", "upstream", "downstream")
    return {
        (kind, field["name"]): [
            json.loads(field[key]) if field["name"] in lists else field[key]
            for key in ("oldValue", "newValue")
            if key in field
        ]
        for kind in ("Added", "Updated", "Deleted")
        for field in description[f"fields{kind}"]
    }


def reference(kind, ns, name):
    qualified = f"{ns}.{name}"
    known_as = uuid.uuid5(uuid.NAMESPACE_URL, f"wakeline:{kind}:{qualified}")
    return {"id": str(known_as), "type": kind, "fullyQualifiedName": qualified}


def column(name, kind="text"):
    return {"name": name, "dataTypeDisplay": kind}


def tags(*keys):
    return facet("TagsDataset", tags=[{"key": key, "value": "yes"} for key in keys])


def owners(*names):
    return facet("OwnershipDataset", owners=[{"name": name, "type": "TEAM"} for name in names])


def test_names_and_ids_are_the_documented_ones():
    orders = qualified_name("postgres://db.example.com:5432", "shop.public.orders")
    assert orders == '"postgres://db.example.com:5432"."shop.public.orders"'
    assert entity_id("table", orders) == "d4ea6e9b-89d6-527c-86ba-47a70762faba"
    job = qualified_name("airflow", "daily_orders")
    assert entity_id("pipeline", job) == "9517b6c1-683a-5433-ae80-2df1c3c165c8"
    assert qualified_name("a.b", "c") != qualified_name("a", "b.c")


@pytest.mark.parametrize("parts", [("a.b", "c"), ("a", "b.c"), ("", ""), ('"', "%22"), ("%25.", '"."')])
def test_a_qualified_name_gives_its_parts_back(parts):
    assert split_qualified_name(qualified_name(*parts)) == parts


def test_a_new_asset_is_one_created_event_with_exactly_these_fields(recorder, ns):
    [created] = recorder.changes_from(
        table(ns, schema=schema_facet("id"), tags=tags("pii"), ownership=owners("sales"))
    )
    known_as = reference("table", ns, "t")
    assert json.loads(created.pop("entity")) == {
        "id": known_as["id"],
        "name": "t",
        "fullyQualifiedName": f"{ns}.t",
        "version": 0.1,
        "updatedAt": created["timestamp"],
        "updatedBy": PRODUCER,
        "deleted": False,
        "owners": [{"name": "sales", "type": "TEAM"}],
        "tags": [{"tagFQN": "pii.yes"}],
        "columns": [column("id")],
        "extension": {"namespace": ns, "upstream": [], "downstream": []},
    }
    assert created == {
        "id": str(uuid.UUID(created["id"])),
        "eventType": "entityCreated",
        "entityType": "table",
        "entityId": known_as["id"],
        "entityFullyQualifiedName": f"{ns}.t",
        "previousVersion": 0.1,
        "currentVersion": 0.1,
        "userName": PRODUCER,
        "timestamp": ANY,
    }


@pytest.mark.parametrize(
    ("facets", "version", "expected"),
    [
        ({"schema": schema_facet("a", "b", "c")}, 0.2, {("Added", "columns"): [[column("c")]]}),
        ({"schema": schema_facet("a")}, 1.1, {("Deleted", "columns"): [[column("b")]]}),
        (
            {"schema": schema_facet("a", b="int")},
            1.1,
            {("Added", "columns"): [[column("b", "int")]], ("Deleted", "columns"): [[column("b")]]},
        ),
        ({"documentation": facet(description="new")}, 0.2, {("Updated", "description"): ["old", "new"]}),
        (
            {
                "schema": facet(
                    fields=[{"name": "a", "type": "text", "description": "A"}, {"name": "b", "type": "text"}]
                )
            },
            0.2,
            {("Added", "columns.a.description"): ["A"]},
        ),
        ({"tags": tags("x")}, 0.2, {("Deleted", "tags"): [[{"tagFQN": "y.yes"}]]}),
        ({"ownership": owners("p", "q", "r")}, 0.2, {("Added", "owners"): [[{"name": "r", "type": "TEAM"}]]}),
        (
            {"schema": schema_facet("b", "a"), "tags": tags("y", "x"), "ownership": owners("q", "p")},
            None,
            None,
        ),
        ({}, None, None),
    ],
)
def test_only_a_real_change_is_an_update_and_it_lists_just_that(recorder, ns, facets, version, expected):
    before = {"schema": schema_facet("a", "b"), "tags": tags("x", "y"), "ownership": owners("p", "q")}
    recorder.changes_from(table(ns, **before, documentation=facet(description="old")))
    changes = recorder.changes_from(table(ns, **facets))
    assert headlines(changes) == ([("entityUpdated", "t", 0.1, version)] if expected else [])
    assert [described(change) for change in changes] == ([expected] if expected else [])


def test_version_0_9_is_followed_by_1_0(recorder, ns):
    told = [recorder.changes_from(table(ns, documentation=facet(description=str(n)))) for n in range(11)]
    assert [change["currentVersion"] for [change] in told] == [tenths / 10 for tenths in range(1, 12)]


def test_an_edge_shows_on_both_ends_tables_first(recorder, ns):
    def reading(name):
        return job_event("j", namespace=ns, time=hours_ago(), inputs=[dataset(name, ns)])

    recorder.changes_from(reading("a"), dataset_event(dataset("b", ns)))
    changes = recorder.changes_from(reading("b"))
    assert headlines(changes) == [("entityUpdated", name, 0.1, 0.2) for name in "abj"]
    job, a, b = reference("pipeline", ns, "j"), reference("table", ns, "a"), reference("table", ns, "b")
    assert [described(change) for change in changes] == [
        {("Deleted", "downstream"): [[job]]},
        {("Added", "downstream"): [[job]]},
        {("Added", "upstream"): [[b]], ("Deleted", "upstream"): [[a]]},
    ]
    assert json.loads(changes[2]["entity"])["extension"] == {
        "namespace": ns,
        "upstream": [b],
        "downstream": [],
    }


@pytest.mark.parametrize(
    ("state", "status"), [("COMPLETE", "Successful"), ("FAIL", "Failed"), ("ABORT", "Failed")]
)
def test_a_result_follows_first_sight_and_comes_once_per_run_and_state(recorder, ns, state, status):
    run_id = new_run_id()
    changes = recorder.changes_from(run(ns, state, run_id=run_id, writes=["t"]))
    assert headlines(changes) == [
        ("entityCreated", "t", 0.1, 0.1),
        ("entityCreated", "j", 0.1, 0.1),
        ("entityUpdated", "j", 0.1, 0.1),
    ]
    result = {"timestamp": ANY, "executionStatus": status, "executionId": run_id}
    assert described(changes[2]) == {("Updated", "pipelineStatus"): [result]}
    assert json.loads(changes[2]["entity"])["pipelineStatus"] == result
    assert recorder.changes_from(run(ns, state, run_id=run_id, writes=["t"])) == []


@pytest.mark.parametrize("together", [True, False])
def test_each_state_that_a_run_reaches_is_announced(recorder, ns, together):
    recorder.changes_from(run(ns, "START", run_id=(run_id := new_run_id())))
    ends = [run(ns, state, run_id=run_id) for state in ("COMPLETE", "FAIL", "FAIL")]
    changes = (
        recorder.changes_from(*ends)
        if together
        else [change for end in ends for change in recorder.changes_from(end)]
    )
    statuses = [described(change)["Updated", "pipelineStatus"][0]["executionStatus"] for change in changes]
    assert statuses == ["Successful", "Failed"]


def test_endings_that_arrive_out_of_order_are_never_announced_twice(recorder, ns):
    recorder.changes_from(run(ns, "START", run_id=(run_id := new_run_id()), time=hours_ago(3)))
    ends = [
        run(ns, state, run_id=run_id, time=hours_ago(age)) for state, age in (("FAIL", 1), ("COMPLETE", 2))
    ]
    changes = [change for end in ends for change in recorder.changes_from(end)]
    statuses = [described(change)["Updated", "pipelineStatus"][0]["executionStatus"] for change in changes]
    assert statuses.count("Failed") == 1


def test_identical_nightly_runs_announce_their_results_and_nothing_else(recorder, ns):
    def night(run_id):
        written = dataset("b", ns, schema=schema_facet("id"), tags=tags("x"))
        return [
            run(ns, state, run_id=run_id, reads=["a"], writes=[written]) for state in ("START", "COMPLETE")
        ]

    recorder.changes_from(*night(new_run_id()))
    run_ids = [new_run_id() for _ in range(200)]
    changes = [
        change for run_id in run_ids[:3] for event in night(run_id) for change in recorder.changes_from(event)
    ]
    changes += recorder.changes_from(*(event for run_id in run_ids[3:] for event in night(run_id)))
    assert headlines(changes) == [("entityUpdated", "j", 0.1, 0.1)] * 200
    assert [described(change) for change in changes] == [
        {
            ("Updated", "pipelineStatus"): [
                {"timestamp": ANY, "executionStatus": "Successful", "executionId": run_id}
            ]
        }
        for run_id in run_ids
    ]


def test_a_run_that_ended_over_72_hours_ago_pages_nobody(recorder, ns):
    assert headlines(recorder.changes_from(run(ns, "FAIL", time=hours_ago(73)))) == [
        ("entityCreated", "j", 0.1, 0.1)
    ]
    assert headlines(recorder.changes_from(run(ns, "FAIL", time=hours_ago(71)))) == [
        ("entityUpdated", "j", 0.1, 0.1)
    ]


def test_the_age_of_an_announced_run_is_a_setting(services, ns):
    strict = ChangeRecorder(services)
    strict.settings = strict.settings.model_copy(update={"announce_max_age_hours": 1})
    with strict:
        assert len(strict.changes_from(run(ns, time=hours_ago(2)))) == 1
        assert len(strict.changes_from(run(ns, time=hours_ago(0.5)))) == 1


def test_a_drop_deletes_and_only_a_write_restores(recorder, ns):
    def of_table(*events):
        return [change for change in recorder.changes_from(*events) if change["entityType"] == "table"]

    dropping = dataset("t", ns, lifecycleStateChange=DROP)
    created, deleted = changes = of_table(run(ns, writes=[dropping]))
    assert headlines(changes) == [("entityCreated", "t", 0.1, 0.1), ("entityDeleted", "t", 0.1, 0.2)]
    assert [json.loads(change["entity"])["deleted"] for change in (created, deleted)] == [False, True]
    assert "changeDescription" not in deleted
    assert of_table(run(ns, writes=[dropping])) == []
    assert headlines(of_table(run(ns, job="reader", reads=["t"]))) == [("entityUpdated", "t", 0.2, 0.3)]
    [restored] = of_table(run(ns, writes=["t"]))
    assert headlines([restored]) == [("entityRestored", "t", 0.3, 0.4)]
    assert described(restored)["Updated", "deleted"] == [True, False]
    assert headlines(of_table(run(ns, writes=[dropping]))) == [("entityDeleted", "t", 0.4, 0.5)]


def test_a_bad_message_is_announced_once_without_its_payload(recorder, ns):
    bad = broken(f"secret-{ns}")
    [change] = recorder.changes_from(bad, bad)
    assert headlines([change]) == [("entityCreated", id_of(bad), 0.1, 0.1)]
    assert (change["entityType"], change["userName"]) == ("lineageEvent", "wakeline")
    assert json.loads(change["entity"]) == {
        "id": reference("lineageEvent", "rejected", id_of(bad))["id"],
        "name": id_of(bad),
        "fullyQualifiedName": f"rejected.{id_of(bad)}",
        "errorCode": recorder.get(f"events/{id_of(bad)}").json()["error"]["code"],
        "reason": ANY,
    }
    assert ns not in json.dumps(change)
    assert recorder.changes_from(bad) == []


def test_a_huge_change_is_cut_to_512_kib_and_keeps_every_changed_fields_name(recorder, ns):
    def wide(prefix):
        fields = [{"name": f"{prefix}{n}", "type": "text", "description": '"é' * 50} for n in range(5_000)]
        return table(ns, schema=facet(fields=fields), documentation=facet(description=prefix * 600_000))

    entries = recorder.entries(wide("a")) + recorder.entries(wide("b"))
    assert [len(entry.body) < 512 * 1024 for entry in entries] == [True, True]
    created, updated = (json.loads(entry.body) for entry in entries)
    assert all(json.loads(change["entity"])["extension"]["truncated"] for change in (created, updated))
    assert described(updated).keys() == {
        ("Added", "columns"),
        ("Deleted", "columns"),
        ("Updated", "description"),
    }


def test_thousands_of_changed_descriptions_all_keep_their_names(recorder, ns):
    def wide(text):
        return table(
            ns, schema=facet(fields=[{"name": f"c{n}", "description": text * 200} for n in range(3_000)])
        )

    recorder.changes_from(wide("a"))
    [entry] = recorder.entries(wide("b"))
    assert len(entry.body) < 512 * 1024
    assert len(described(json.loads(entry.body))) == 3_000


def test_duplicates_and_a_rebuild_announce_nothing_and_versions_go_on(services, ns):
    history = [run(ns, "FAIL", writes=["t"]), table(ns, schema=schema_facet("a")), broken("x")]
    with ChangeRecorder(services) as own:
        count = sum(len(own.changes_from(event)) for event in history)
        assert own.changes_from(*reversed(history)) == []
        assert own.run(own.backends[0].rebuilder.rebuild(lambda _: None)).events == 2
        assert own.changes_from(*history) == []
        assert own.run(own.stores[0].changes.head()).offset == count == 5
        assert headlines(own.changes_from(table(ns, schema=schema_facet("a", "b")))) == [
            ("entityUpdated", "t", 0.2, 0.3)
        ]


def test_a_fold_that_dies_after_logging_neither_loses_nor_doubles(recorder, ns, monkeypatch):
    async def die(*_):
        raise ConnectionFailure("power cut")

    with monkeypatch.context() as patched:
        patched.setattr(Outbox, "replace", die)
        before = recorder.run(recorder.stores[0].changes.head()).offset
        with pytest.raises(ConnectionFailure, match="power cut"):
            recorder.changes_from(run(ns))
    assert [entry.offset for entry in recorder.entries(table(ns))] == [before + 1, before + 2, before + 3]


def test_concurrent_writers_leave_no_gap(recorder, ns):
    async def write(backend):
        for _ in range(10):
            await backend.ingestor.process([Message(encode(run(ns))) for _ in range(5)])
            await backend.folds.folded()

    async def race():
        log = recorder.stores[0].changes
        before = (await log.head()).offset
        await asyncio.gather(*map(write, recorder.backends))
        return [entry.offset - before for entry in await log.read(before, 1_000)]

    assert recorder.run(race()) == list(range(1, 102))
