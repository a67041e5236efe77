"""What must not read as plainly ok, or as nothing."""

from urllib.parse import quote

import pytest

from tests.support.events import at, dataset, facet, new_run_id, parent_facet, run_event
from tests.support.health import ask, job, table
from wakeline_schemas.times import DAY, format_time
from wakeline_store.clock import now


def kinds(answer, field="caveats"):
    return [each["kind"] for each in answer[field]]


@pytest.mark.parametrize("names_its_output", [True, False])
def test_a_failure_stands_until_its_retry_completes(product, names_its_output):
    name, failure, retry = f"retried{names_its_output}", new_run_id(), new_run_id()

    def states(as_of=None):
        return {ask(product, "health", each, as_of)["state"] for each in (table(name), job(name))}

    product.store(
        run_event(name, time=at(0), outputs=[name]),
        run_event(name, "FAIL", run_id=failure, time=at(1), outputs=[name] * names_its_output),
        run_event(name, "START", time=at(2), outputs=[name]),
        run_event(name, "START", run_id=retry, time=at(3), outputs=[name]),
    )
    health = ask(product, "health", table(name))
    assert (states(), health["lastAttempt"]["runId"]) == ({"failed"}, failure)
    assert retry in health["caveats"][-1]["message"]
    assert kinds(ask(product, "causes", table(name)), "causes") == ["failedRun"]
    product.store(run_event(name, run_id=retry, time=at(4), outputs=[name]))
    assert (states(), states(at(3))) == ({"ok"}, {"failed"})
    product.store(run_event(name, "START", time=at(5), outputs=[name]))
    assert states() == {"ok"}


def test_a_restarted_stream_is_ok_without_completing(product):
    stream = {"outputs": ["restarted"], "job_facets": {"jobType": facet(processingType="STREAMING")}}
    product.store(
        *(
            run_event("restarted", each, time=at(n), **stream)
            for n, each in enumerate(["COMPLETE", "FAIL", "START"])
        )
    )
    assert {ask(product, "health", each)["state"] for each in (table("restarted"), job("restarted"))} == {
        "ok"
    }


def test_a_deleted_table_is_not_ok_and_is_named_downstream(product):
    drop = dataset("dropped", lifecycleStateChange=facet(lifecycleStateChange="DROP"))
    product.store(
        run_event("dropped.make", time=at(0), outputs=["dropped"]),
        run_event("dropped.read", time=at(1), inputs=["dropped"], outputs=["dropped.copy"]),
        run_event("dropped.drop", time=at(2), outputs=[drop]),
    )
    assert [ask(product, "health", table("dropped"), each)["state"] for each in (at(1), None)] == [
        "ok",
        "unknown",
    ]
    assert "deleted" in kinds(ask(product, "causes", table("dropped.copy")))


def test_health_tells_of_an_empty_write(product):
    for second, rows in enumerate([900, 1_000, 1_100, 0]):
        output = dataset("emptied") | {"outputFacets": {"outputStatistics": facet(rowCount=rows)}}
        product.store(run_event("emptied", time=at(second), outputs=[output]))
    assert "volumeDrop" in kinds(ask(product, "health", table("emptied")))
    assert "volumeDrop" not in kinds(ask(product, "health", table("emptied"), at(2)))


def test_health_tells_that_the_writer_is_held_back(product):
    def task(name, ending, second, later=(), outputs=()):
        order = {"airflow": facet(task={"task_id": name, "downstream_task_ids": list(later)})}
        return run_event(
            f"held.{name}",
            ending,
            time=at(second),
            outputs=outputs,
            run_facets=order | {"parent": parent_facet("held")},
            job_facets={"jobType": facet(integration="AIRFLOW", jobType="TASK", processingType="BATCH")},
        )

    product.store(task("load", "COMPLETE", 0, outputs=["held.out"]), task("fetch", "FAIL", 1, ["load"]))
    assert "heldBack" in kinds(ask(product, "health", table("held.out")))


def test_a_write_in_the_future_and_a_time_before_any_event_are_told(product):
    product.store(run_event("ahead", time=format_time(now() + DAY), outputs=["ahead"]))
    for question in ("health", "causes"):
        assert "futureWrite" in kinds(ask(product, question, table("ahead")))
    assert kinds(ask(product, "causes", table("ahead"), at(0))) == ["noHistory"]


def test_a_name_may_have_braces(product):
    product.store(run_event("braced", outputs=["exports/{day}.csv"]))
    assert ask(product, "health", quote("exports/{day}.csv", safe=""))["asset"]["name"] == "exports/{day}.csv"


def test_exposure_finds_a_tag_in_any_letter_case(product):
    keys = {"lower": "secret", "upper": "SECRET", "longer": "secretive"}
    tagged = [dataset(name, tags=facet(tags=[{"key": key, "value": "Yes"}])) for name, key in keys.items()]
    product.store(run_event("tagging", outputs=tagged))
    for tag in ("secret", "Secret=yes"):
        found = product.get("exposure", tag=tag).json()["tagged"]
        assert [each["asset"]["name"] for each in found] == ["lower", "upper"]
