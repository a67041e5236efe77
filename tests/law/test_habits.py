"""The answers about real producers' habits depend on the set of events alone. The sample has those habits."""

from random import Random

import pytest

from tests.support.in_process import InProcess
from tests.support.sample import SAMPLE
from tests.support.shared import SHARED
from wakeline_lineage.parse.parser import event_id_of
from wakeline_schemas.ids import parse_event_id
from wakeline_service.ingest.ingestor import Message

pytestmark = pytest.mark.slow

CASES = [
    line for path in sorted(SHARED.glob("producer-cases/*.jsonl")) for line in path.read_bytes().splitlines()
]


def store(product, lines, batch):
    for start in range(0, len(lines), batch):
        product.run(
            product.backends[0].ingestor.process([Message(line) for line in lines[start : start + batch]])
        )
        product.run(product.backends[0].folds.folded())


def answers(product):
    def get(path, **parameters):
        reply = product.get(path, **parameters)
        reply.raise_for_status()
        return reply.json()

    assets, runs = (get(plural, limit=1_000)[plural] for plural in ("assets", "runs"))
    endings = sorted(filter(None, (run["endedAt"] for run in runs)))
    found = {"runs": runs, "relations": get("relations", limit=1_000, scope="all")}
    for number, asset in enumerate(assets):
        path, walk = f"assets/{asset['id']}", {"asset": asset["id"], "depth": 2, "merge": "true"}
        found[asset["namespace"], asset["name"]] = [get(path), get(f"{path}/schemas"), get("graph", **walk)]
        if number % 3 == 0 and asset["firstSeen"] <= (moment := endings[len(endings) * 3 // 4]):
            found[asset["namespace"], asset["name"]].append(get("graph", asOf=moment, **walk))
    return found


@pytest.mark.parametrize("lines", [SAMPLE, CASES], ids=["sample", "producer cases"])
def test_disorder_repeats_erasure_and_a_rebuild_change_no_answer(services, lines):
    if not lines:
        pytest.skip("the producer cases are not beside this checkout")
    random = Random(1)
    erased = (
        random.sample([line for line in lines if line.endswith(b"}")], 4)
        + [line for line in lines if b'"FAIL"' in line][:1]
    )
    with InProcess(services) as calm, InProcess(services) as troubled:
        store(calm, [line for line in lines if line not in erased], len(lines))
        store(troubled, random.sample([*lines, *lines], 2 * len(lines)), 25)
        for line in set(erased):
            troubled.run(troubled.backends[0].remover.erase(parse_event_id(event_id_of(line))))
        wanted = answers(calm)
        assert len(wanted) > 20
        assert answers(troubled) == wanted
        troubled.run(troubled.backends[0].rebuilder.rebuild(lambda _count: None))
        assert answers(troubled) == wanted
