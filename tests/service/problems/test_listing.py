"""`/problems`, and the stored states."""

from tests.support.changes import hours_ago
from tests.support.checking import hourly, owned_by, results, write
from tests.support.events import dataset, facet, parent_facet, run_event, symlinks_facet
from wakeline_schemas.ids import asset_key
from wakeline_schemas.times import HOUR
from wakeline_service.problems import checker, evaluating
from wakeline_store.clock import now


def test_problems_are_filtered_and_paged_with_the_newest_first(wakeline, ns):
    wakeline.entries(
        *hourly(ns, "fresh", 0),
        *hourly(ns, "stale", 9, ownership=owned_by("sales")),
        write(ns, "broken", 1, "FAIL", ownership=owned_by("sales")),
        results(ns, "wrong", 2, unique=False, not_null=False, positive=True),
    )
    everything = [
        ("failedRun", "broken"),
        ("failedTest", "wrong"),
        ("failedTest", "wrong"),
        ("late", "stale"),
    ]
    assert wakeline.listed(ns) == everything
    assert wakeline.listed(ns, owner="sales") == [everything[0], everything[3]]
    assert wakeline.listed(ns, owner="sales", kind="late") == [everything[3]]
    assert wakeline.problems(ns, owner=".*")["problems"] == wakeline.problems("nowhere")["problems"] == []
    whole, page = wakeline.problems(ns), wakeline.problems(ns, offset=2, limit=1)
    assert (page["total"], page["problems"]) == (4, whole["problems"][2:3])
    assert whole["problems"][0]["run"]["state"] == "FAIL"
    refusal = wakeline.get("problems", kind="slow")
    assert (refusal.status_code, "kind" in refusal.text) == (400, True)

    states = {"fresh": "ok", "stale": "late", "broken": "failed", "wrong": "failed", "absent": "unknown"}
    wanted = {asset_key("dataset", ns, name): state for name, state in states.items()}
    wanted |= {asset_key("job", ns, "load_broken"): "failed", asset_key("job", ns, "load_fresh"): "ok"}
    assert wakeline.stored_states(wanted) == wanted


def test_more_datasets_than_one_query_can_seek_are_all_judged(wakeline, ns):
    """MongoDB limits the stages of a pipeline, and each dataset's recent writes take one."""
    wakeline.entries(*(write(ns, f"table_{n}", hours) for n in range(260) for hours in (12, 11, 10, 9)))
    page = wakeline.problems(ns, kind="late", limit=300)
    assert (page["total"], len(page["problems"]), page["caveats"]) == (260, 260, [])


def test_a_failed_run_that_names_no_output_is_a_problem_of_what_its_job_writes(wakeline, ns):
    wakeline.entries(write(ns, "orders", 2))
    assert wakeline.listed(ns) == []
    wakeline.entries(run_event("load_orders", "FAIL", namespace=ns, time=hours_ago(1)))
    assert wakeline.listed(ns) == [("failedRun", "orders")]
    wakeline.entries(write(ns, "orders"))
    assert wakeline.listed(ns) == []


def test_a_task_that_is_held_back_is_a_problem_of_its_output_until_the_way_is_clear(wakeline, ns):
    def task(name, ending, hours, *later, outputs=()):
        order = facet(task={"task_id": name, "downstream_task_ids": list(later)})
        facets = {"airflow": order, "parent": parent_facet("dag", namespace=ns)}
        fields = {"time": hours_ago(hours), "outputs": [dataset(table, ns) for table in outputs]}
        fields["job_facets"] = {
            "jobType": facet(integration="AIRFLOW", jobType="TASK", processingType="BATCH")
        }
        return run_event(f"dag.{name}", ending, namespace=ns, run_facets=facets, **fields)

    earlier = [task("fetch", "COMPLETE", 5, "clean"), task("clean", "COMPLETE", 4, "load")]
    wakeline.entries(*earlier, task("load", "COMPLETE", 3, outputs=["orders"]))
    assert wakeline.listed(ns) == []
    wakeline.entries(task("fetch", "FAIL", 2, "clean"))
    assert wakeline.listed(ns) == [("failedRun", "orders")]
    [problem] = wakeline.problems(ns)["problems"]
    assert (problem["asset"]["name"], problem["run"]["jobName"]) == ("orders", "dag.fetch")
    wakeline.entries(task("clean", "COMPLETE", 1, "load"))
    assert wakeline.listed(ns) == []


def test_a_table_becomes_late_with_no_event(wakeline, ns, monkeypatch):
    assert wakeline.announced(ns, *hourly(ns, "orders", 0)) == []
    monkeypatch.setattr(checker, "now", lambda: now() + 6 * HOUR)
    assert wakeline.announced(ns) == ["+late orders"]


def test_data_with_two_names_has_one_problem_which_a_new_name_does_not_repeat(wakeline, ns):
    assert wakeline.announced(ns, results(ns, "orders", unique=False)) == ["+failedTest orders"]
    for number in range(3):
        link = symlinks_facet(dataset("orders", ns))
        path = write(f"{ns}-files", f"path{number}", symlinks=link, ownership=owned_by("lake"))
        assert wakeline.announced(ns, path) == ["+failedTest orders"]
    assert len(wakeline.listed(ns)) == 1
    assert wakeline.listed(f"{ns}-files", owner="lake") == wakeline.listed(ns)


def test_what_is_beyond_the_room_of_one_check_is_left_to_the_next(wakeline, ns, monkeypatch):
    monkeypatch.setattr(evaluating, "_MOST_ASSETS", 5)
    outputs = [dataset(f"t{number}", ns) for number in range(12)]
    wakeline.entries(run_event("wide", "FAIL", namespace=ns, time=hours_ago(), outputs=outputs))
    assert len(wakeline.listed(ns)) == 12


def test_a_reader_that_cannot_catch_up_says_how_much_is_unchecked(wakeline, ns, monkeypatch):
    monkeypatch.setattr(checker, "_READER_SECONDS", 0.2)
    wakeline.check()
    wakeline.entries(write(ns, "orders", ending="FAIL"))
    held = wakeline.stores[1].leases.hold("check", 30)
    assert wakeline.run(held.__aenter__())
    [caveat] = wakeline.problems(ns)["caveats"]
    wakeline.run(held.__aexit__(None, None, None))
    assert (caveat["kind"], "2 assets" in caveat["message"]) == ("unchecked", True)


def test_an_asset_that_cannot_be_judged_costs_only_itself(wakeline, ns, monkeypatch):
    findings_of = evaluating.findings_of

    async def failing(generation, keys, moment):
        if asset_key("dataset", ns, "odd") in keys:
            raise ValueError
        return await findings_of(generation, keys, moment)

    with monkeypatch.context() as patch:
        patch.setattr(evaluating, "findings_of", failing)
        wakeline.entries(write(ns, "odd", 2, "FAIL"), write(ns, "plain", 1, "FAIL"))
        page = wakeline.problems(ns)
    assert (page["total"], [each["kind"] for each in page["caveats"]]) == (1, ["unchecked"])
    wakeline.entries(write(ns, "odd", ending="FAIL"))
    assert len(wakeline.listed(ns)) == 2


def test_a_filter_that_fits_nothing_is_told_from_no_problems(wakeline, ns):
    wakeline.entries(write(ns, "sound", 1, ownership=owned_by("team:sound")))

    def caveats(namespace, owner):
        return [each["kind"] for each in wakeline.problems(namespace, owner=owner)["caveats"]]

    assert caveats(ns, "team:sound") == []
    assert caveats("nowhere", "sound") == ["unknownOwner", "unknownNamespace"]
