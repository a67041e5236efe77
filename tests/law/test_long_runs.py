"""The law also holds for runs with more structures than the other random histories have events."""

import json
import os
from datetime import datetime
from random import Random

import pytest

from tests.law.checks import assert_same, summary_of, without_transformations
from tests.law.long_runs import SEQUELS, long_history
from tests.law.model import Model
from tests.support.events import encode
from tests.support.histories import HERE, deliveries
from tests.support.in_process import InProcess
from tests.support.snapshots import DIRECTIONS, Snapshots
from wakeline_lineage.parse.parser import event_id_of
from wakeline_schemas.ids import parse_event_id

pytestmark = pytest.mark.slow

KINDS = [(kind, sequel) for kind in ("streaming", "batch") for sequel in SEQUELS]
EXAMPLES = int(os.environ.get("WAKELINE_TEST_EXAMPLES") or 4)


class Delivered:
    """A long history in a namespace of its own, sent shuffled and in random batches."""

    def __init__(self, product, seed):
        kind, sequel = KINDS[3 * seed % len(KINDS)]  # a few already cover both kinds of run
        self.random, self._product, self._namespace = Random(seed), product, product.new_namespace()
        self.history = long_history(self.random, kind == "streaming", sequel)
        product.run(product._write(deliveries([self._placed(e) for e in self.history], self.random)))

    def id_of(self, event):
        return event_id_of(encode(self._placed(event)))

    def stored(self):
        return Snapshots(self._product.get, self._namespace)

    def _placed(self, event):
        return json.loads(json.dumps(event).replace(HERE, self._namespace))


@pytest.fixture(scope="module")
def product(services):
    """Pruning reaches into every namespace, so this module has a database of its own."""
    with InProcess(services) as started:
        yield started


def assert_lineage_equals(stored, model, random, **period):
    for scope in ("current", "all"):
        found = without_transformations(stored.relations(scope=scope, **period))
        assert_same(found, model.relations(scope), f"{scope} {period}")
    for start in sorted(asset for asset in model.assets() if asset[0] == "dataset"):
        reach = {"depth": random.choice([1, 1, 100]), "scope": random.choice(["current", "current", "all"])}
        for direction in DIRECTIONS:
            graph = summary_of(stored.graph(start, view="datasets", direction=direction, **reach, **period))
            assert_same(graph, model.walk(start, direction, **reach), f"{direction} of {start} {period}")


def assert_equals_the_model_of(events, delivered):
    """Now, and as of one of the events."""
    stored, model, random = delivered.stored(), Model(events), delivered.random
    assert_same(stored.assets(), model.assets(), "assets")
    assert_same(stored.runs(), model.runs(), "runs")
    assert_lineage_equals(stored, model, random)
    known = events[: random.randint(len(events) // 2 + 1, len(events))]
    assert_lineage_equals(stored, Model(known), random, asOf=known[-1]["eventTime"])


def current_columns(events):
    return {key: relation["columns"] for key, relation in Model(events).relations().items()}


@pytest.mark.parametrize("seed", range(EXAMPLES))
def test_any_delivery_gives_what_the_model_gives_also_after_erasing_and_pruning(product, seed):
    delivered = Delivered(product, seed)
    events, random = delivered.history, delivered.random
    assert_equals_the_model_of(events, delivered)

    # The event that began or ended a run can decide which runs are current.
    turning = [event for event in events if event["eventType"] != "RUNNING"]
    for erased in (random.choice(turning), random.choice([e for e in events if e not in turning])):
        product.run(product.backends[0].remover.erase(parse_event_id(delivered.id_of(erased))))
        events = [event for event in events if event is not erased]
    assert_equals_the_model_of(events, delivered)

    # Late, because a run is pruned only when all its events are older.
    limit = datetime.fromisoformat(random.choice(events[-2:])["eventTime"])
    product.run(product.backends[0].pruner.prune(round(limit.timestamp() * 1e6), lambda _count: None))
    kept = [event for event in events if product.get(f"events/{delivered.id_of(event)}").status_code == 200]
    assert all(event in kept for event in events if datetime.fromisoformat(event["eventTime"]) >= limit)
    assert_same(current_columns(kept), current_columns(events), "current lineage after pruning")
    assert_equals_the_model_of(kept, delivered)
