"""What the API remembers of the graph never shows: its replies are those of one that remembers nothing."""

from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.events import at, dataset, encode, facet, job_event, run_event
from tests.support.histories import histories, placed, seeded
from wakeline_lineage.parse.parser import event_id_of
from wakeline_schemas.ids import asset_key, parse_event_id, public_id
from wakeline_service.ingest.ingestor import Message

# The count of examples is open, and every single wait has its own limit.
pytestmark = [pytest.mark.slow, pytest.mark.timeout(0)]


def store(product, *events):
    product.run(product.backends[0].ingestor.process([Message(encode(e)) for e in events]))
    product.run(product.backends[0].folds.folded())


def change_fence(product, change):
    async def update():
        await product.stores[0].database["meta"].update_one({"_id": "fence"}, change)

    product.run(update())


def walks(product, namespace):
    assets = product.get("assets", namespace=namespace, limit=1000).json()["assets"]
    return {
        (asset["name"], view): product.get("graph", asset=asset["id"], view=view, depth=100).json()
        for asset in assets
        for view in ("jobs", "datasets")
    }


def assert_nothing_stale(product, namespace):
    remembered = walks(product, namespace)
    change_fence(product, {"$inc": {"folds": 1}})  # a fold that does not say what it touched
    assert remembered == walks(product, namespace)
    return remembered


@seeded(12)
@given(history=histories, seed=st.integers(0, 2**16))
def test_after_each_fold_and_after_an_erasure(product, history, seed):
    namespace = product.new_namespace()
    events = placed(history, namespace)
    Random(seed).shuffle(events)
    for event in events:
        store(product, event)
        assert_nothing_stale(product, namespace)
    product.run(product.backends[0].remover.erase(parse_event_id(event_id_of(encode(events[0])))))
    assert_nothing_stale(product, namespace)


def copy(namespace, source, night):
    ends = {"inputs": [dataset(source, namespace)], "outputs": [dataset("target", namespace)]}
    return run_event("copy", namespace=namespace, time=at(night), **ends)


def upstream(product, namespace):
    target = public_id("asset", asset_key("dataset", namespace, "target"))
    return {node["name"] for node in product.get("graph", asset=target, view="jobs").json()["nodes"]}


def test_a_job_that_is_retired_leaves_at_once(product):
    namespace = product.new_namespace()
    store(product, copy(namespace, "source", 1))
    assert upstream(product, namespace) == {"source", "copy", "target"}
    retiring = job_event("copy", namespace=namespace, time=at(2))
    retiring["job"]["facets"] = {"wakeline_retired": facet()}
    store(product, retiring)
    assert upstream(product, namespace) == {"target"}


def test_a_restored_database_that_reaches_the_same_count_of_folds_is_told_apart(product):
    namespace = product.new_namespace()
    store(product, copy(namespace, "old", 1))
    assert "old" in upstream(product, namespace)
    change_fence(product, {"$inc": {"folds": -1}})
    store(product, copy(namespace, "new", 2))
    assert upstream(product, namespace) == {"new", "copy", "target"}
