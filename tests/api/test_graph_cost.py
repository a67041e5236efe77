"""What a walk costs, as MongoDB's profiler sees it on this module's own database."""

from typing import NamedTuple

import pytest

from tests.support.events import at, column_lineage_facet, dataset, run_event

VIEWS = ["jobs", "datasets", "columns"]
LEVELS = 6


class Cost(NamedTuple):
    nodes: int
    queries: int
    examined: int


def layers(prefix, width, nights=1):
    """A root that fans out into `width` chains of jobs."""

    def table(level, chain):
        return f"{prefix}_{level}_{chain}" if level else prefix

    for level in range(LEVELS):
        for chain in range(width):
            source = table(level, chain)
            target = dataset(table(level + 1, chain), columnLineage=column_lineage_facet(x=[(source, "x")]))
            for night in range(nights):
                yield run_event(f"make_{target['name']}", time=at(night), inputs=[source], outputs=[target])


@pytest.fixture(scope="module")
def cost_of(catalog):
    catalog.post(*layers("thin", 2), *layers("wide", 40), *layers("aged", 2, nights=100))
    # From here on, every query that the profiler sees is the API's.
    catalog.deployment.worker.stop()
    database = catalog.deployment.database
    polled = f"{database.name}.revoked_tokens"  # by a timer, whatever is asked

    def measure(name, from_memory=False, **params):
        params |= {"asset": catalog.id_of(name), "direction": "downstream"}
        database.drop_collection("system.profile")
        database.create_collection("system.profile", capped=True, size=32 << 20)
        catalog.get("graph", **params)  # fills the cache of shapes, so that the order of tests is irrelevant
        if not from_memory:
            database.meta.update_one({"_id": "fence"}, {"$inc": {"folds": 1}})  # as if anything had changed
        database.command("profile", 2)
        try:
            nodes = catalog.get("graph", **params)["nodes"]
        finally:
            database.command("profile", 0)
        queries = list(
            database["system.profile"].find({"docsExamined": {"$exists": True}, "ns": {"$ne": polled}})
        )
        return Cost(len(nodes), len(queries), sum(q["docsExamined"] + q["keysExamined"] for q in queries))

    return measure


@pytest.mark.parametrize("period", [{}, {"scope": "all"}, {"asOf": at(500)}], ids=str)
@pytest.mark.parametrize("view", VIEWS)
def test_queries_grow_with_levels_and_not_with_nodes(cost_of, view, period):
    two, four, six = (cost_of("thin", view=view, depth=depth, **period) for depth in (2, 4, 6))
    wide = cost_of("wide", view=view, depth=4, **period)
    assert wide.nodes > 15 * four.nodes
    # A long result may take a second batch.
    assert wide.queries <= four.queries + 10
    assert 0 < six.queries - four.queries <= four.queries - two.queries


@pytest.mark.parametrize("view", VIEWS)
def test_current_lineage_costs_the_same_after_a_hundred_runs_as_after_one(cost_of, view):
    young, aged = (cost_of(name, view=view, depth=LEVELS) for name in ("thin", "aged"))
    assert (aged.nodes, aged.queries) == (young.nodes, young.queries)
    # Where an index scan stops depends on the neighbouring keys.
    assert young.nodes < aged.examined <= 1.2 * young.examined
    assert cost_of("aged", view=view, depth=LEVELS, scope="all").examined > 5 * aged.examined


@pytest.mark.parametrize("view", VIEWS)
def test_a_walk_over_known_ground_only_asks_whether_anything_changed(cost_of, view):
    first, again = (cost_of("wide", from_memory, view=view, depth=LEVELS) for from_memory in (False, True))
    assert again.nodes == first.nodes
    assert again.queries == 1
