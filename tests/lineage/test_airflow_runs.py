"""Airflow's run facet differs in every run, yet a part of it belongs to the structure."""

import pytest

from tests.support.events import at, encode, facet, parent_facet, run_event
from wakeline_lineage.parse.parser import EventParser

NOW = 2**52
AIRFLOW = {"jobType": facet(processingType="BATCH", integration="AIRFLOW")}


def task_event(number, downstream="['b', 'c']", index=None, **job_facets):
    own = facet(
        dagRun={"run_id": f"scheduled_{number}"},
        task={"task_id": "a", "downstream_task_ids": downstream},
        taskInstance={"try_number": number, "map_index": index},
    )
    return encode(
        run_event("dag.a", time=at(number), run_facets={"airflow": own}, job_facets=AIRFLOW | job_facets)
    )


def test_runs_of_a_task_share_one_structure():
    spellings = ["['b', 'c']", "['c', 'b']", "{'b', 'c'}", ["c", "b"]]
    parsed = [EventParser().parse(task_event(*each), NOW) for each in enumerate(spellings)]
    assert len({each.derived.structure.key for each in parsed}) == 1
    assert len(parsed[0].derived.structure.edges) == 2


def test_the_template_gives_what_the_full_parse_gives():
    parser = EventParser()
    variants = [{}, {"downstream": "['z']"}, {"index": 0}, {"index": 1}]
    variants += [{"parent": parent_facet(name)} for name in ("one", "two")]
    for number, variant in enumerate(variants * 2):
        raw = task_event(number, **variant)
        assert parser.parse(raw, NOW) == parser.parse_in_full(raw, NOW)


@pytest.mark.parametrize(
    "downstream", [7, "None", "[", [1, None, ""], {"b": 1}, ["x" * 100_000]], ids=range(6)
)
def test_an_unreadable_order_costs_only_itself(downstream):
    parsed = EventParser().parse(task_event(0, downstream), NOW)
    assert parsed.failure is None
    assert parsed.derived.structure.edges == {}
