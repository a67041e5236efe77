"""The check of a trial run."""

import pytest

from tests.support.events import at, facet, new_run_id, run_event
from tests.support.tracing import Tracing, found, kinds, model

COLUMNS = ["id", "price", "spare"]


def orders(schema=COLUMNS, lineage=COLUMNS, name="prod.orders", **event):
    return model(name, ["raw"], schema, event=event, **{column: f"raw:{column}" for column in lineage})


def lost(reply, part="breaking"):
    return [(each["asset"]["name"], each["column"], *each["missingFrom"]) for each in reply[part]]


@pytest.fixture(scope="module")
def api(services):
    with Tracing(services) as api:
        api.store(
            orders([*COLUMNS, "old"], [*COLUMNS, "old"]),
            orders(time=at(10)),
            model("report", ["prod.orders"], total="prod.orders:price", old="prod.orders:old"),
        )
        yield api


@pytest.mark.parametrize("trial", [orders(), orders(schema=None), orders(["ID", "PRICE", "SPARE", "NEW"])])
def test_a_trial_that_loses_nothing_passes(api, trial):
    reply = api.check([trial])
    assert (reply["state"], reply["breaking"], reply["unused"], reply["caveats"]) == ("ok", [], [], [])
    assert [asset["name"] for asset in reply["compared"]] == ["prod.orders"]


@pytest.mark.parametrize(
    ("schema", "lineage", "parts"),
    [
        (["id"], ["id"], ("schema", "columnLineage")),
        (COLUMNS, ["id"], ("columnLineage",)),  # a stale catalog
        (None, ["id"], ("columnLineage",)),
        (["id"], [], ("schema",)),
    ],
)
def test_a_lost_column_breaks_if_it_is_in_use(api, schema, lineage, parts):
    reply = api.check([orders(schema, lineage)])
    assert (reply["state"], lost(reply)) == ("breaking", [("prod.orders", "price", *parts)])
    assert found(reply["breaking"][0]["affected"]) == {"report": ("certain", "total")}
    assert lost(reply, "unused") == [("prod.orders", "spare", *parts)]


def test_a_column_with_no_source_is_not_lost(api):
    trial = model("prod.orders", ["raw"], id="raw:id", spare="raw:spare", price="")
    assert api.check(trial)["state"] == "ok"


def test_a_partial_schema_loses_nothing(api):
    trial = orders(["id"], job_facets={"jobType": facet(integration="DBT")})
    trial["outputs"][0]["facets"]["schema"]["fields"][0].pop("type")
    assert api.check(trial)["state"] == "ok"


def test_every_form_of_body_gives_one_answer_and_nothing_is_stored(api):
    trial, before = orders(["id"], ["id"]), api.answer("events")["total"]
    assert api.check([trial]) == api.check(trial) == api.check({"events": [trial]})
    assert api.answer("events")["total"] == before


def test_rules_map_a_trials_names_to_productions(api):
    trial = [orders(["id"], ["id"], "ci.orders")]
    unmapped = api.check(trial)
    assert (unmapped["state"], kinds(unmapped)) == (
        "unknown",
        ["nothingCompared", "unknownJob", "unknownOutput"],
    )
    rules = {"names": [{"match": r"\bci\.", "replace": "prod."}]}
    assert api.check({"events": trial, "rules": rules})["breaking"][0]["column"] == "price"
    refused = api.post_check({"events": trial, "rules": {"names": [{"match": "(", "replace": ""}]}})
    assert refused.json()["validationErrors"][0]["path"] == "rules.names.0.match"


@pytest.mark.parametrize(
    ("trial", "state", "told"),
    [
        ([orders(event_type="FAIL")], "unknown", ["failedRun"]),
        ([orders(event_type="START")], "unknown", ["unfinishedRun"]),
        ([orders(None, [])], "unknown", ["nothingCompared", "notComparable"]),
        ([orders(), run_event("make.report")], "unknown", ["missingOutput"]),
        ([orders(lineage=[])], "ok", ["noColumnLineage"]),
        ([orders(), model("new", [], ["id"])], "ok", ["unknownJob", "unknownOutput"]),
    ],
)
def test_what_leaves_doubt_is_told(api, trial, state, told):
    reply = api.check(trial)
    assert (reply["state"], kinds(reply)) == (state, told)


def test_a_report_may_be_in_any_event_of_its_run(api):
    run_id = new_run_id()
    start = orders(["id"], ["id"], event_type="START", run_id=run_id)
    reply = api.check([orders(None, [], run_id=run_id, time=at(1)), start])
    assert (reply["state"], kinds(reply)) == ("breaking", [])


@pytest.mark.parametrize("body", [b"", b" [ ] ", b'{"events": []}', b"null"])
def test_an_empty_trial_is_refused(api, body):
    reply = api.post_check(body)
    assert (reply.status_code, "no events" in reply.json()["message"]) == (400, True)


def test_an_invalid_event_refuses_the_trial(api):
    reply = api.post_check([orders(), orders() | {"eventTime": "soon"}])
    [problem] = reply.json()["validationErrors"]
    assert (reply.status_code, problem["path"]) == (400, "events.1")
    assert "eventTime" in problem["message"]
    assert api.post_check(b"not JSON").status_code == 400
    assert api.post_check([{}] * 10_001).status_code == 413


def test_each_lost_column_of_a_wide_table_has_its_own_impact(api):
    names = [f"c{number}" for number in range(1_000)]
    mapped = {name: f"wide:{name}" for name in names}
    api.store(model("wide", [], names), model("wider", ["wide"], **mapped), model("widest", ["wider"], names))
    reply = api.check(model("wide", [], ["other"]))
    assert {each["column"]: found(each["affected"]) for each in reply["breaking"]} == {
        name: {"wider": ("certain", name), "widest": ("possible", name)} for name in names
    }
