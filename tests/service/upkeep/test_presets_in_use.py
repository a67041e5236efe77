"""The presets in a database: which are on, lookups, the dry run, and any order of events."""

import random
import re

import pytest

from tests.support.events import at, dataset, parent_facet, run_event
from tests.support.lineage import asset_id, reached, whole_lineage
from wakeline_schemas import jsontext
from wakeline_schemas.ids import content_key
from wakeline_schemas.rules import PRESETS

LAKE, DAY = "s3://lake", 86_400


def put_rules(deployment, rules, **query):
    reply = deployment.request("PUT", "rules", json=rules, params=query)
    assert reply.status_code == 200, reply.text
    return reply.json()


@pytest.mark.parametrize("ignore", [[], [{"match": "^x"}]])
def test_an_upgraded_database_keeps_its_names_until_the_presets_are_turned_on(running, ignore):
    old = {"namespaces": [], "names": [], "ignore": ignore}
    text = jsontext.dumps(old)
    digest = content_key(text) if ignore else None
    change = {"rules": digest, "rulesText": text, "builtWith.rules": digest}
    running.database.meta.update_one({"_id": "state"}, {"$set": change})
    running.produce([run_event(outputs=[dataset(f"orders/dt={day}", LAKE) for day in (1, 2)])])
    running.drain()

    assert put_rules(running, old)["presets"] == []
    assert not running.get("stats")["maintenance"]["rebuildDue"]
    assert running.get("assets", namespace=LAKE)["total"] == 2
    assert "--presets all --dry-run" in running.cli("status").stdout
    assert (
        f"Merge into dataset {LAKE}  orders" in running.cli("rules", "--presets", "all", "--dry-run").stdout
    )

    assert running.cli("rules", "--presets", "all").returncode == 0
    assert running.get("rules")["ignore"] == ignore
    assert running.get("assets", namespace=LAKE, name="orders/dt=1")["assets"][0]["name"] == "orders/dt=1"
    assert running.cli("rebuild").returncode == 0
    assert running.get("assets", namespace=LAKE, name="orders/dt=1")["assets"][0]["name"] == "orders"
    assert put_rules(running, {})["presets"] == list(PRESETS)
    assert "--presets" not in running.cli("status").stdout


def test_status_gives_the_commands_that_take_a_password_out_of_names(running):
    put_rules(running, {"presets": ["dbt", "partitions"]})
    running.produce([run_event(outputs=[dataset("orders", "pg://etl:s3/cret@db")])])
    running.drain()
    assert "s3/cret" in str(running.all("assets"))

    hint = running.cli("status").stdout.partition("`credentials` is off")[2]
    for command in re.search(r"Make it with `wakeline (.*)`, then `wakeline (.*)`", hint).groups():
        assert running.cli(*command.split()).returncode == 0
    assert set(running.get("rules")["presets"]) == {"dbt", "partitions", "credentials"}
    assert "s3/cret" not in str(running.all("assets"))
    assert "preset" not in running.cli("status").stdout


def pipelines():
    for day, source in ((0, "old"), (20, "payslips")):
        for name, first in (("wages", source), ("seeds", "packets")):
            parent = {"parent": parent_facet(f"{name}_202503{day + 2:02}")}
            steps = ((first, "pg_temp.scratch"), ("pg_temp.scratch", dataset(f"{name}_mart/dt={day}", LAKE)))
            for step, (read, written) in enumerate(steps):
                job, time = f"{name}_202503{day + 2:02}.{step}", at(day * DAY + step)
                yield run_event(job, time=time, inputs=[read], outputs=[written], run_facets=parent)
    for day, read in ((0, "forgotten"), (15, "tulips"), (20, "roses")):
        job = f"202503{day + 2:02}_080000_00001_ab3de"
        yield run_event(job, time=at(day * DAY), inputs=[read])


def test_a_new_database_follows_the_presets_in_any_order_and_after_a_rebuild(running):
    assert running.get("rules")["presets"] == list(PRESETS)
    events = 2 * list(pipelines())
    random.Random(1).shuffle(events)
    running.produce(events)
    running.drain()

    def sources(name, **period):
        return reached(running, name, "upstream", view="datasets", **period)

    assert sources("wages_mart") == {"pg_temp.scratch (shop/wages)", "payslips"}
    assert sources("wages_mart", asOf=at(DAY)) == {"pg_temp.scratch (shop/wages)", "old"}
    assert reached(running, "tulips", "downstream") == {"query"}
    assert reached(running, "forgotten", "downstream") == set()
    [job] = running.get("assets", namespace="shop", name="wages_20991231.0")["assets"]
    assert job["id"] == asset_id(running, "wages.0")
    assert not running.get("stats")["maintenance"]["rebuildDue"]

    before = whole_lineage(running)
    assert running.cli("rebuild").returncode == 0
    assert whole_lineage(running) == before


def test_the_dry_run_shows_the_paths_that_an_ignore_cuts(running):
    running.produce(
        [
            run_event("stage", inputs=["raw"], outputs=["tmp_a", "tmp_unread"]),
            run_event("tmp_copy", inputs=["tmp_a"], outputs=["tmp_b"]),
            run_event("publish", inputs=["tmp_b"], outputs=["report"]),
            run_event("alone", inputs=["tmp_own"], outputs=["tmp_own"]),
        ]
    )
    running.drain()
    preview = put_rules(running, {"ignore": [{"match": "^tmp_"}]}, dryRun="true")
    paths = [[cut[end]["name"] for end in ("from", "through", "to")] for cut in preview["cuts"]]
    assert (paths, preview["counts"]["cuts"]) == ([["stage", "tmp_a", "publish"]], 1)
