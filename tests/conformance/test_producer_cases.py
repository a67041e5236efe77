"""Small inputs that each show one habit of a real producer, with the right answers."""

import json

import pytest

from tests.support.deployment import Deployment
from tests.support.shared import SHARED

FOLDER = SHARED / "producer-cases"
CASES = {
    path.name.split(".")[0]: json.loads(path.read_text()) for path in sorted(FOLDER.glob("*.expected.json"))
}
LINES = [line for name in CASES for line in (FOLDER / f"{name}.jsonl").read_bytes().splitlines()]
DELIVERIES = {
    "in order": [LINES],
    "reversed": [[line] for line in LINES[::-1]],
    "doubled": [[line for line in LINES for _ in range(2)], LINES],
    "rebuilt": [LINES],
}

pytestmark = pytest.mark.skipif(not CASES, reason="the producer cases are not beside this checkout")


@pytest.fixture(scope="module", params=DELIVERIES)
def loaded(request, services, tmp_path_factory):
    with Deployment(services, tmp_path_factory.mktemp("cases"), create_topic=False) as deployment:
        deployment.create_topics(deployment.topic, partitions=1)
        deployment.start()
        for case in CASES.values():
            if "rules" in case:
                deployment.request("PUT", "rules", json=case["rules"]).raise_for_status()
        for lines in DELIVERIES[request.param]:
            deployment.produce(lines)
        deployment.drain()
        if request.param == "rebuilt":
            deployment.cli("rebuild").check_returncode()
        yield deployment


def nodes_around(deployment, asset, **parameters):
    [found] = deployment.all("assets", namespace=asset[0], name=asset[1])
    return deployment.get("graph", asset=found["id"], depth=100, **parameters)["nodes"]


def check_walk(deployment, walk, direction, has, lacks=(), view="datasets"):
    names = {node["name"] for node in nodes_around(deployment, walk, direction=direction, view=view)}
    assert (set(has) - names, names.intersection(lacks)) == (set(), set())


def check_trace(deployment, trace, column, direction, has):
    nodes = nodes_around(deployment, trace, column=column, direction=direction)
    assert {name.lower() for name in has} <= {
        name.lower() for node in nodes for name in node["tracedColumns"]
    }


def check_merged(deployment, merged, nodes):
    assert len(nodes_around(deployment, merged, view="datasets", merge="true")) == nodes


def check_runs(deployment, runs, only):
    [run] = deployment.all("runs", jobNamespace=runs[0], jobName=runs[1])
    assert {field: run[field] for field in only} == only


def check_absent(deployment, absent):
    assert deployment.all("assets", namespace=absent[0], name=absent[1]) == []


CHECKS = {
    "walk": check_walk,
    "trace": check_trace,
    "merged": check_merged,
    "runs": check_runs,
    "absent": check_absent,
}


@pytest.mark.parametrize("name", CASES)
def test_a_case_gives_its_answers(loaded, name):
    assert CASES[name]["checks"]
    for check in CASES[name]["checks"]:
        [kind] = CHECKS.keys() & check.keys()
        CHECKS[kind](loaded, **check)
