"""After any removal, the state is what the remaining events alone would give."""

from datetime import datetime
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.events import encode
from tests.support.histories import histories, placed, seeded, times
from tests.support.in_process import InProcess
from wakeline_lineage.parse.parser import event_id_of
from wakeline_schemas.ids import parse_event_id
from wakeline_service.ingest.ingestor import Message

# The count of examples is open, and every single wait has its own limit.
pytestmark = [pytest.mark.slow, pytest.mark.timeout(0)]


@pytest.fixture(scope="module")
def product(services):
    with InProcess(services) as started:
        yield started


def keys_of(history, stored):
    return [parse_event_id(event_id_of(encode(event))) for event in placed(history, stored.namespace)]


def assert_same_state(found, expected):
    for part, value in expected.items():
        assert found[part] == value, part


@seeded(10)
@given(history=histories, seed=st.integers(0, 2**16))
def test_erasing_leaves_what_the_other_events_give_also_after_a_redelivery(product, history, seed):
    random = Random(seed)
    stored = product.load(history, random)
    keys = keys_of(history, stored)
    erased = set(random.sample(keys, min(len(keys), random.randint(1, 3))))
    for key in erased:
        product.run(product.backends[0].remover.erase(key))
    if random.random() < 0.3:
        again = [Message(encode(event)) for event in placed(history, stored.namespace)]
        product.run(product.backends[1].ingestor.process(again))

    rest = [event for event, key in zip(history, keys, strict=True) if key not in erased]
    assert_same_state(stored.reread().everything(), product.load(rest).everything())


def lineage_now(stored):
    """What pruning must not touch: all but the times, which follow the events that remain."""
    state = stored.everything()
    linked = {end for relation in state["current"] for end in relation[1:]}
    return {
        "relations": {key: relation["columns"] for key, relation in state["current"].items()},
        "assets": {
            key: [asset[part] for part in ("facets", "columns", "deleted", "aliases", "latestRun")]
            for key, asset in state["assets"].items()
            if key in linked or asset["facets"] or asset["deleted"]
        },
        "walks": {
            key: (set(walk["nodes"]), {edge: value["current"] for edge, value in walk["edges"].items()})
            for key, walk in state["walks"].items()
            if walk["edges"]
        },
    }


@seeded(10)
@given(history=histories, seed=st.integers(0, 2**16), limit=times | st.just("2030-01-01T00:00:00Z"))
def test_pruning_keeps_current_lineage_and_leaves_what_the_other_events_give(product, history, seed, limit):
    stored = product.load(history, Random(seed))
    before = lineage_now(stored)
    micros = round(datetime.fromisoformat(limit).timestamp() * 1e6)
    product.run(product.backends[0].pruner.prune(micros, lambda _count: None))

    assert_same_state(lineage_now(stored.reread()), before)
    keys = keys_of(history, stored)
    kept = product.run(product.stores[0].events.statuses(keys))
    rest = [event for event, key in zip(history, keys, strict=True) if key in kept]
    assert_same_state(stored.reread().everything(), product.load(rest).everything())
