"""The `dbt` preset."""

import pytest

from tests.support.events import column_lineage_facet, dataset, encode, facet, run_event
from wakeline_lineage.names.rewriter import NameRewriter
from wakeline_lineage.parse.parser import EventParser
from wakeline_schemas.rules import Rules


def derived(inputs, output, presets=("dbt",), integration="DBT"):
    job_facets = {"jobType": facet(integration=integration)}
    event = run_event("model", inputs=inputs, outputs=[output], job_facets=job_facets)
    parsed = EventParser(rename=NameRewriter(Rules(presets=list(presets)))).parse(encode(event), 4 * 10**15)
    assert parsed.failure is None
    return parsed.derived.structure


def names(structure):
    return {asset.name for asset in structure.assets.values() if asset.type == "dataset"}


def mappings(structure):
    return {
        (structure.assets[edge.source].name, mapping.source, bool(mapping.transformations))
        for edge in structure.edges.values()
        for mapping in edge.mappings()
    }


MODEL = dataset("s.out", columnLineage=column_lineage_facet(email=[("c", "email")], n=[("s.orders", "n")]))


def test_a_cte_stands_for_the_only_input_left_and_the_mapping_says_so():
    structure = derived(["s.people", "s.orders"], MODEL)
    assert names(structure) == {"s.people", "s.orders", "s.out"}
    assert mappings(structure) == {("s.people", "email", True), ("s.orders", "n", False)}


def test_a_cte_that_may_be_several_inputs_is_not_guessed():
    structure = derived(["s.people", "s.staff", "s.orders"], MODEL)
    assert "c" not in names(structure)
    assert mappings(structure) == {("s.orders", "n", False)}


def test_a_cte_with_no_input_left_may_stand_for_any():
    assert mappings(derived(["s.orders"], MODEL)) == {("s.orders", "email", True), ("s.orders", "n", False)}


def test_an_input_without_a_dot_is_no_cte():
    assert ("c", "email", False) in mappings(derived(["c", "s.people"], MODEL))


@pytest.mark.parametrize("name", ["db.s_dbt_test__audit.unique_id", "DB.S_DBT_TEST__AUDIT.UNIQUE_ID"])
def test_a_test_writes_no_audit_table(name):
    structure = derived(["s.orders"], name)
    assert names(structure) == {"s.orders"}
    assert [edge.type for edge in structure.edges.values()] == ["reads"]


@pytest.mark.parametrize("options", [{"presets": ()}, {"integration": "OTHER"}])
def test_without_the_preset_or_dbt_the_names_stay(options):
    assert "c" in names(derived(["s.people"], MODEL, **options))
    assert names(derived([], "s_dbt_test__audit.t", **options)) == {"s_dbt_test__audit.t"}
