"""From an event to its assets and relations."""

import pytest

from tests.support.events import (
    at,
    column_lineage_facet,
    dataset,
    dataset_event,
    facet,
    parent_facet,
    run_event,
)
from tests.support.parsing import asset_of, parsed_event_of, paths_of, structure_of
from tests.support.rich_event import rich_event
from wakeline_lineage.structure import DELETED_FACET, decode_structure, encode_structure


def relations_of(structure):
    return {
        (structure.assets[each.source].name, each.type, structure.assets[each.target].name): each
        for each in structure.edges.values()
    }


def with_keys_reversed(value):
    if isinstance(value, dict):
        return {key: with_keys_reversed(value[key]) for key in reversed(value)}
    return [with_keys_reversed(item) for item in value] if isinstance(value, list) else value


def test_all_six_relation_types_are_derived_and_only_data_flow_can_lapse():
    parsed = parsed_event_of(rich_event())
    assert parsed.warnings == ()
    assert {ends: each.is_permanent for ends, each in relations_of(parsed.derived.structure).items()} == {
        ("orders", "reads", "report"): False,
        ("rates", "reads", "report"): False,
        ("report", "writes", "revenue"): False,
        ("report", "writes", "audit_log"): False,
        ("orders", "feeds", "revenue"): False,
        ("takings", "feeds", "revenue"): True,
        ("revenue", "alias", "finance.revenue"): True,
        ("nightly", "parent", "report"): True,
        ("extract", "precedes", "report"): True,
        ("report", "precedes", "publish"): True,
    }


def test_facets_describe_their_assets():
    structure = structure_of(rich_event())
    revenue = asset_of(structure, "revenue")
    assert [column.name for column in revenue.columns()] == ["total", "total.net"]
    assert (revenue.owners, revenue.tags) == ([("audit", None), ("finance", "TEAM")], [("tier", "gold")])
    assert (revenue.description, revenue.facets["retention"]) == ("Revenue by day", DELETED_FACET)
    assert "outputStatistics" not in revenue.facets
    assert [asset.name for asset in structure.assets.values() if asset.is_dropped] == ["takings"]
    assert (asset_of(structure, "platform").type, structure.is_streaming) == ("job", True)


def test_a_feeds_relation_carries_its_column_mappings():
    direct = {"type": "DIRECT", "masking": False}
    assert relations_of(structure_of(rich_event()))["orders", "feeds", "revenue"].mappings() == [
        ("amount", None, []),
        ("amount", "gross", [direct]),
        ("amount", "total", [direct, {"type": "INDIRECT"}]),
    ]


FED = dataset("b", columnLineage=column_lineage_facet(x=[("a", "x")]))
A, OTHER = {"type": "DATASET", **dataset("a")}, {"type": "JOB", **dataset("other", "shop")}


@pytest.mark.parametrize(
    ("event", "relations"),
    [
        (dataset_event(FED), {"a feeds b"}),
        (run_event("j", inputs=[FED]), {"b reads j"}),
        (run_event("j", inputs=["a", "a", ""], outputs=["a"]), {"a reads j", "j writes a"}),
        (run_event("j", run_facets={"parentRun": parent_facet("p")}), {"p parent j"}),
        (run_event("j", run_facets={"parent": parent_facet("j")}), set()),
        (
            run_event("j", run_facets={"jobDependencies": {"upstream": [{"job": OTHER}]}}),
            {"other precedes j"},
        ),
        (dataset_event(dataset("b", lineage={"inputs": [A, OTHER]})), {"a feeds b", "other writes b"}),
        (run_event("j", job_facets={"lineage": {"entries": [OTHER | {"inputs": [A]}]}}), {"a reads other"}),
        (
            run_event("j", job_facets={"lineage": {"entries": [A | {"inputs": [{"type": "JOB"}]}]}}),
            {"j writes a"},
        ),
        (dataset_event(dataset("a", symlinks={"identifiers": [A]})), set()),
    ],
)
def test_an_event_asserts_exactly_these_relations(event, relations):
    assert {" ".join(ends) for ends in relations_of(structure_of(event))} == relations


@pytest.mark.parametrize(
    ("name", "content", "path"),
    [
        ("schema", "text", ""),
        ("schema", {"fields": {}}, "/fields"),
        ("schema", {"fields": [{"name": 7}]}, "/fields/0/name"),
        ("columnLineage", {"fields": []}, "/fields"),
        ("columnLineage", {"fields": {"a/b~": {"inputFields": [{}]}}}, "/fields/a~1b~0/inputFields/0"),
        ("lineage", {"inputs": [{"type": "FILE"}]}, "/inputs/0/type"),
        ("symlinks", {"identifiers": [dataset("")]}, "/identifiers/0"),
        ("lifecycleStateChange", {}, "/lifecycleStateChange"),
        ("ownership", {"owners": ["finance"]}, "/owners/0"),
        ("tags", {"tags": [{"value": "gold"}]}, "/tags/0/key"),
        ("documentation", {"description": []}, "/description"),
    ],
)
def test_an_unreadable_facet_warns_and_counts_as_omitted(name, content, path):
    parsed = parsed_event_of(run_event(outputs=["z", dataset("a", **{name: content})]))
    assert paths_of(parsed.warnings) == [f"/outputs/1/facets/{name}{path}"]
    assert parsed.derived.structure == structure_of(run_event(outputs=["z", "a"]))


@pytest.mark.parametrize("name", ["parent", "parentRun", "jobDependencies", "errorMessage"])
def test_an_unreadable_run_facet_warns_and_counts_as_omitted(name):
    parsed = parsed_event_of(run_event(run_facets={name: []}))
    assert paths_of(parsed.warnings) == [f"/run/facets/{name}"]
    assert parsed.derived.structure == structure_of(run_event())


def test_the_readable_part_of_a_facet_is_kept():
    parsed = parsed_event_of(dataset_event(dataset("a", schema=facet(fields=[7, {"name": "id", "type": 7}]))))
    assert asset_of(parsed.derived.structure, "a").columns() == [("id", None, None, 0)]
    assert len(parsed.warnings) == 2


@pytest.mark.parametrize("event", [rich_event(), dataset_event(FED), run_event("\0\ud800", inputs=["é😀"])])
def test_a_structure_survives_encoding(event):
    derived = parsed_event_of(event).derived
    decoded = decode_structure(derived.encoded)
    assert (encode_structure(decoded), decoded.key) == (derived.encoded, derived.structure.key)
    assert decoded.edges == derived.structure.edges
    for asset in derived.structure.assets.values():
        assert decoded.assets[asset.key].name == asset.name
        assert decoded.assets[asset.key].columns() == asset.columns()


def test_key_order_does_not_change_a_structure():
    assert structure_of(with_keys_reversed(rich_event())).key == structure_of(rich_event()).key


def test_dataset_order_does_not_change_a_structure():
    event = rich_event()
    event["inputs"].reverse()
    event["outputs"].reverse()
    assert structure_of(event).key == structure_of(rich_event()).key


def test_what_differs_from_run_to_run_does_not_change_a_structure_but_its_lineage_does():
    event = rich_event() | {"eventTime": at(60), "eventType": "START", "producer": "another"}
    event["outputs"][0]["outputFacets"]["outputStatistics"]["rowCount"] = 8
    event["run"]["facets"]["errorMessage"]["message"] = "out of memory"
    assert structure_of(event).key == structure_of(rich_event()).key
    event["outputs"][0]["facets"]["schema"]["fields"][0]["type"] = "map"
    assert structure_of(event).key != structure_of(rich_event()).key
