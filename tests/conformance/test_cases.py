import pytest

from tests.support.cases import Results, event_ids_of, load_cases
from tests.support.deployment import Deployment

CASES = load_cases()
LINES = [line for case in CASES for line in case.lines]
STATUSES_AND_ASSETS = {"processed", "failed", "warned", "jobs", "datasets"}

pytestmark = pytest.mark.skipif(not CASES, reason="the lineage cases are not beside this checkout")
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)

DELIVERIES = {
    "in order": [LINES],
    "reversed": [LINES[::-1]],
    # Repeats both within a batch and of events that are already stored.
    "doubled": [[line for line in LINES for _ in range(2)], LINES],
}


@pytest.fixture(scope="module", params=DELIVERIES)
def loaded(request, services, tmp_path_factory):
    with Deployment(services, tmp_path_factory.mktemp("cases"), create_topic=False) as deployment:
        # One partition, because Kafka keeps no order across several.
        deployment.create_topics(deployment.topic, partitions=1)
        deployment.start()
        for lines in DELIVERIES[request.param]:
            deployment.produce(lines)
            deployment.drain()
        yield deployment


@pytest.fixture(scope="module")
def results(loaded):
    return Results(loaded)


def test_each_distinct_event_is_one_record(loaded):
    assert sorted(event["id"] for event in loaded.all("events")) == sorted(event_ids_of(LINES))


@each_case
def test_a_case_gives_its_statuses_and_assets(results, case):
    expected, actual = results.expected_and_actual(case, STATUSES_AND_ASSETS)
    assert actual == expected


@each_case
def test_a_case_gives_its_relations_columns_runs_and_walks(results, case):
    keys = case.expected.keys() - STATUSES_AND_ASSETS
    expected, actual = results.expected_and_actual(case, keys)
    assert actual == expected
