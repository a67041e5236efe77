"""A database of format 2 whose fold did not get through, and whose writers an erase has left paused.

`format2-stuck.bson.gz` holds FOLDED and WAITING as format 2 stored them, with the stream's last event erased.
"""

import pytest

from tests.support import traffic
from tests.support.deployment import Deployment
from tests.support.events import encode
from tests.support.replaying import store
from tests.upgrades.frozen import FrozenDatabase

pytestmark = pytest.mark.slow

FOLDED = [*map(traffic.long_stream, range(60)), *map(traffic.generic_job, range(5))]
# Format 2 wrote the wide column's text out for each source, which made 80 MB.
WAITING = [
    traffic.wide_column(40_000),
    *map(traffic.hub, range(3)),
    *map(traffic.long_stream, range(60, 400)),
]


def graph_of(deployment):
    lists = {plural: deployment.all(plural) for plural in ("assets", "runs")}
    relations = [
        each | {"columns": len(each.get("columns", ()))} for each in deployment.all("relations", scope="all")
    ]
    return lists, relations, deployment.get("namespaces")


def test_it_opens_with_no_step_but_the_start_and_gives_a_calm_run_s_graph(services, tmp_path):
    with (
        Deployment(services, tmp_path / "calm", kafka_bootstrap="") as calm,
        Deployment(services, tmp_path / "stuck", kafka_bootstrap="") as stuck,
    ):
        FrozenDatabase("2-stuck").restore(stuck.database)
        assert stuck.database.meta.find_one({"_id": "state"})["paused"]
        assert stuck.database.outbox1.count_documents({})
        later = encode(traffic.hub(3))
        store(stuck.start(), later)
        store(calm.start(), *map(encode, FOLDED + WAITING[:-1]), later)
        assert graph_of(stuck) == graph_of(calm)
        assert len(graph_of(stuck)[1]) > 400
