"""Histories on which wakeline and the model once disagreed."""

from tests.law.checks import assert_equals_the_model
from tests.support.events import at, column_lineage_facet, dataset, dataset_event, facet, run_event
from tests.support.histories import HERE, named

A, B = dataset("a", HERE), dataset("b", HERE)
B_FROM_A = dataset("b", HERE, columnLineage=column_lineage_facet(x=[(A, "x")]))


def check(product, history, scope="current"):
    assert_equals_the_model(product, history, 0, {"depth": 100, "scope": scope}, {"since": at()})


def test_a_walk_follows_both_lineage_facets_of_a_dataset_event(product):
    lineage = facet(inputs=[named("c", type="DATASET")])
    check(product, [dataset_event(dataset("b", HERE, **B_FROM_A["facets"], lineage=lineage))])


def test_an_edge_stays_current_when_a_job_stops_sending_column_lineage(product):
    history = [
        run_event(namespace=HERE, time=at(0), inputs=[A], outputs=[B_FROM_A]),
        run_event(namespace=HERE, time=at(1), inputs=[A], outputs=[B]),
    ]
    check(product, history, "all")


def test_an_edge_is_current_while_its_relation_is_even_if_a_lineage_facet_overrides_it(product):
    overridden = dataset("b", HERE, **B_FROM_A["facets"], lineage=facet(inputs=[]))
    history = [
        run_event(namespace=HERE, time=at(0), outputs=[B_FROM_A]),
        run_event(namespace=HERE, time=at(1), outputs=[overridden]),
    ]
    check(product, history, "all")
