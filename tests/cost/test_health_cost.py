"""Health and causes cost at most twice as much after ten times the runs."""

from itertools import groupby

import pytest

from tests.cost.meter import assert_at_most_doubles
from tests.cost.metered import Metered
from tests.cost.sizes import FEW_STEPS, MANY_STEPS
from tests.support.events import dataset, facet, parent_facet, run_event
from tests.support.health import job, table
from tests.support.schedules import DAY, moment
from tests.support.traffic import run_id_of
from wakeline_schemas.ids import parse_public_id

QUESTIONS = {
    "health of a table": f"assets/{table('mart')}/health",
    "health of a job": f"assets/{job('mart')}/health",
    "causes of a table": f"assets/{table('mart')}/causes",
}


def nightly(step):
    """Two tasks in turn. The second fails now and then, and last of all."""
    day, is_second = divmod(step, 2)
    name = "mart" if is_second else "staged"
    return run_event(
        name,
        "FAIL" if step % 50 == 49 else "COMPLETE",
        time=moment((day - 1_000) * DAY + step % 2),
        inputs=["staged"] if is_second else [],
        outputs=[dataset(name) | {"outputFacets": {"outputStatistics": facet(rowCount=100 + step % 7)}}],
        run_facets={"parent": parent_facet("dag", run_id_of("dag", day))},
        job_facets={"sql": facet(query=f"select {step}")},
    )


def dated_inputs(step):
    """Every run of the first task has a lineage of its own."""
    return nightly(step) | ({} if step % 2 else {"inputs": [dataset(f"export{step}x")]})


@pytest.mark.parametrize("history", [nightly, dated_inputs])
def test_no_answer_costs_more_with_the_history(services, history):
    costs = {question: [] for question in QUESTIONS}
    with Metered(services, history) as product:
        for steps in (FEW_STEPS, MANY_STEPS):
            product.grow_to(steps)
            for question, path in QUESTIONS.items():
                reply, cost = product.cold_read(path)
                assert reply.get("state") == "failed" or "failedRun" in {
                    each["kind"] for each in reply["causes"]
                }
                costs[question].append(cost)
    for few, many in costs.values():
        assert_at_most_doubles(few, many)


def test_the_tables_of_one_job_are_queued_together_so_that_a_check_reads_its_runs_once(services):
    def two_more_tables(step):
        """Twenty jobs take turns, and each run has a lineage of its own."""
        return run_event(f"load{step % 20}x", outputs=[f"left{step}x", f"right{step}x"])

    writers = {
        parse_public_id("asset", table(f"{side}{step}x")): step % 20
        for step in range(60)
        for side in ("left", "right")
    }
    with Metered(services, two_more_tables) as product:
        product.grow_to(60)
        generation = product.run(product.stores[0].generations.active())
        queued = product.run(generation.unchecked.oldest(1_000)).assets
    in_order = [writers[key] for key in queued if key in writers]
    assert [len(list(own)) for _, own in groupby(in_order)] == [6] * 20
