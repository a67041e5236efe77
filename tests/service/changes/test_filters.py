"""Which entries a subscription's rules select."""

import json

import pytest

from tests.support.changes import hours_ago
from tests.support.events import PRODUCER, dataset, dataset_event, facet, job_event, run_event, schema_facet
from wakeline_schemas.changes.naming import entity_id
from wakeline_schemas.ids import asset_key, public_id
from wakeline_schemas.subscriptions.filters import RULES
from wakeline_schemas.subscriptions.model import Rule, Subscription
from wakeline_service.subscriptions import matching
from wakeline_service.subscriptions.matching import Matcher

EVERY = {"created", "columns", "column text", "tags", "job", "failed", "passed", "rejected"}
OF_TABLE = {"created", "columns", "column text", "tags"}
OF_JOB = {"job", "failed", "passed"}
TABLE_ID = public_id("asset", asset_key("dataset", "db.x", "t"))
CASES = [
    ("filterBySource", ("pipeline", "lineageEvent"), OF_JOB | {"rejected"}),
    ("filterByEventType", ("entityCreated",), {"created", "job", "rejected"}),
    ("filterByFqn", ('"db.x".t',), OF_TABLE),
    ("filterByFqn", ('"db.x"',), OF_TABLE),
    ("filterByFqn", ("cron",), OF_JOB),
    ("filterByFqn", ("cro", "CRON", '"db', ".*", "cron.*", "${true}", "matchAnySource({'table'})"), set()),
    ("filterByEntityId", (entity_id("pipeline", "cron.j"),), OF_JOB),
    ("filterByOwnerName", ("sales",), OF_TABLE),
    ("filterByOwner", ("sales",), OF_TABLE),
    ("filterByUpdaterName", (PRODUCER,), EVERY - {"rejected"}),
    ("filterByFieldChange", ("description", "pipelineStatus"), {"column text", "failed", "passed"}),
    ("filterByGeneralMetadataEvents", (), {"column text", "tags"}),
    ("filterByUpstreamOf", ("cron.j", "not a name"), OF_JOB),
    ("GetTableSchemaChanges", (), {"columns"}),
    # What these do select is tested with the problems.
    *((f"GetTable{name}", (), set()) for name in ("FailedTests", "Lateness", "Problems", "Recoveries")),
    ("GetPipelineStatusUpdates", ("fAILED",), {"failed"}),
    ("filterByChangeKind", ("failedRun", "schemaChange", "late"), {"failed", "columns"}),
    # As the console and the native API spell them.
    ("GetPipelineStatusUpdates", ("FAIL",), {"failed"}),
    ("GetPipelineStatusUpdates", ("COMPLETE",), {"passed"}),
    ("filterBySource", ("job",), OF_JOB),
    *(("filterByFqn", (value,), OF_TABLE) for value in ("t", "db.x", "db.x.t", TABLE_ID)),
    *(("filterByUpstreamOf", (value,), OF_TABLE) for value in ("t", "db.x.t", TABLE_ID)),
    ("filterByEntityId", (TABLE_ID,), OF_TABLE),
]


def matcher(recorder, *rules, resource="all"):
    return Matcher(
        recorder.stores[0].generations, Subscription(id="s", name="s", resource=resource, rules=rules)
    )


@pytest.fixture(scope="module")
def select(recorder):
    def table(**facets):
        return dataset_event(dataset("t", "db.x", **facets), time=hours_ago())

    events = {
        "created": table(ownership=facet(owners=[{"name": "sales"}])),
        "columns": table(schema=schema_facet("a")),
        "column text": table(schema=facet(fields=[{"name": "a", "type": "text", "description": "A"}])),
        "tags": table(tags=facet(tags=[{"key": "k", "value": "v"}])),
        "job": job_event("j", namespace="cron"),
        "failed": run_event("j", "FAIL", namespace="cron", time=hours_ago()),
        "passed": run_event("j", namespace="cron", time=hours_ago()),
        "rejected": b"not json",
    }
    labels = {entry: label for label, event in events.items() for entry in recorder.entries(event)}
    assert len(labels) == len(EVERY)
    return lambda *rules, **more: {
        labels[e] for e in recorder.run(matcher(recorder, *rules, **more).select([*labels]))
    }


@pytest.mark.parametrize(("name", "values", "expected"), CASES)
def test_a_rule_includes_and_excludes(select, name, values, expected):
    assert select(Rule(name=name, values=values)) == expected
    assert select(Rule(name=name, effect="exclude", values=values)) == EVERY - expected


def test_every_rule_has_a_case():
    assert {name for name, _, _ in CASES} == RULES.keys()


def test_the_resource_and_every_rule_must_hold(select):
    updates = Rule(name="filterByEventType", values=("entityUpdated",))
    no_tags = Rule(name="filterByFieldChange", effect="exclude", values=("tags",))
    assert select() == EVERY
    assert select(resource="lineageEvent") == {"rejected"}
    assert select(updates, no_tags, resource="table") == {"columns", "column text"}


def job(ns, name, reads, writes):
    inputs, outputs = ([dataset(each, ns) for each in side] for side in (reads, writes))
    return job_event(name, namespace=ns, time=hours_ago(), inputs=inputs, outputs=outputs)


def reshaped(ns, name, *columns):
    return dataset_event(dataset(name, ns, schema=schema_facet(*columns)), time=hours_ago())


def watching(recorder, ns, name):
    """Ingests events, and names the entities whose changes reach a subscriber."""
    kept = matcher(recorder, Rule(name="filterByUpstreamOf", values=(f"{ns}.{name}",)))

    def reached(*events):
        selected = recorder.run(kept.select(recorder.entries(*events)))
        return [json.loads(json.loads(entry.body)["entity"])["name"] for entry in selected]

    return reached


def chain(ns, hops):
    return [job(ns, f"j{n}", [f"t{n + 1}"], [f"t{n}"]) for n in range(hops)]


def test_a_column_dropped_three_hops_upstream_is_selected_and_unrelated_changes_are_not(recorder, ns):
    others = [job(ns, "sibling", ["t3"], ["aside"]), job(ns, "consumer", ["t0"], ["below"])]
    recorder.changes_from(*chain(ns, 3), *others, reshaped(ns, "t3", "a", "b"))
    reached = watching(recorder, ns, "t0")
    assert reached(reshaped(ns, "t3", "a")) == ["t3"]
    assert reached(*(reshaped(ns, name, "x") for name in ("aside", "below", "stranger"))) == []
    assert reached(*(run_event(j, "FAIL", namespace=ns, time=hours_ago()) for j in ("j2", "sibling"))) == [
        "j2"
    ]


def test_upstream_has_no_depth_limit_and_a_cycle_ends(recorder, ns):
    recorder.changes_from(*chain(ns, 120), job(ns, "back", ["t0"], ["t120"]))
    assert watching(recorder, ns, "t0")(reshaped(ns, "t120", "a")) == ["t120"]


def test_the_change_that_cuts_an_entity_loose_is_its_last_to_be_selected(recorder, ns):
    recorder.changes_from(*chain(ns, 3))
    reached = watching(recorder, ns, "t0")
    assert reached(job(ns, "j2", ["new"], ["t2"])) == ["new", "t3", "j2"]
    assert reached(reshaped(ns, "t3", "a"), reshaped(ns, "new", "a")) == ["new"]


def test_the_drop_of_an_upstream_table_is_selected(recorder, ns):
    recorder.changes_from(*chain(ns, 3))
    dropped = dataset("t2", ns, lifecycleStateChange=facet(lifecycleStateChange="DROP"))
    assert "t2" in watching(recorder, ns, "t0")(
        run_event("cleanup", namespace=ns, time=hours_ago(), outputs=[dropped])
    )


def test_one_walk_serves_until_the_next_fold(recorder, ns, monkeypatch):
    walks, walk = [], matching.upstream_of
    monkeypatch.setattr(matching, "upstream_of", lambda *args: walks.append(args) or walk(*args))
    entries = recorder.entries(*chain(ns, 2))
    kept = matcher(recorder, Rule(name="filterByUpstreamOf", values=(f"{ns}.t0",)))
    assert [recorder.run(kept.select(entries)) for _ in range(3)] == [entries] * 3
    assert len(walks) == 1
    later = recorder.entries(job(ns, "j2", ["t3"], ["t2"]))
    assert recorder.run(kept.select(later)) == later
    assert len(walks) == 2
