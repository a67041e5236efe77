"""Impact and exposure."""

import csv
import io

import pytest

from tests.support.events import (
    JOB_NAMESPACE,
    at,
    dataset,
    dataset_event,
    facet,
    parent_facet,
    run_event,
    schema_facet,
    symlinks_facet,
)
from tests.support.tracing import Tracing, found, impact_path, kinds, model

DBT = {"job_facets": {"jobType": facet(integration="DBT")}}


@pytest.fixture(scope="module")
def api(services):
    with Tracing(services) as api:
        api.store(
            model("raw", [], ["id", "price", "note", "old"]),
            model("raw", [], ["id", "price", "note"], event={"time": at(10)}),
            model("mapped", ["raw"], cost="raw:price"),
            model("ids", ["raw"], id="raw:id"),
            model("copy", ["raw"]),
            model("sums", ["copy"], total="copy:price"),
            model("notes", ["copy"], note="copy:note"),
            model("both", ["mapped", "sums"], x="mapped:cost sums:total", event={"time": at(20)}),
            run_event("dashboard", inputs=["mapped"]),
        )
        yield api


def test_a_column_is_certain_along_mappings_and_possible_beyond_a_gap(api):
    reply = api.impact("raw", column="price")
    assert found(reply["affected"]) == {
        "mapped": ("certain", "cost"),
        "copy": ("possible", "price"),
        "sums": ("possible", "total"),
        "notes": ("possible",),
        "both": ("certain", "x"),
    }
    sure = {name for name, (certainty,) in found(reply["affected"], "job").items() if certainty == "certain"}
    assert sure == {"make.mapped", "make.both"}
    assert found(reply["affected"], "job").keys() - sure == {
        "make.copy",
        "make.sums",
        "make.notes",
        "dashboard",
    }
    items = {each["asset"]["name"]: each for each in reply["affected"]}
    ids = {name: each["asset"]["id"] for name, each in items.items()}
    assert (items["both"]["depth"], items["both"]["jobs"]) == (2, [items["make.both"]["asset"]])
    assert set(items["both"]["via"]) == {ids["mapped"], ids["sums"]}
    assert [(gap["to"], gap["job"]) for gap in reply["gaps"]] == [(ids["copy"], ids["make.copy"])]
    assert (kinds(reply), reply["truncated"]) == (["gap"], False)


def test_without_a_column_all_is_certain(api):
    reply = api.impact("raw")
    assert len(reply["affected"]) == 13
    assert {each["certainty"] for each in reply["affected"]} == {"certain"}
    assert reply["gaps"] == reply["caveats"] == []


def test_a_walk_that_stops_early_says_so(api):
    shallow, cut = api.impact("raw", depth=1), api.impact("raw", maxNodes=3)
    assert (found(shallow["affected"]).keys(), kinds(shallow)) == ({"mapped", "ids", "copy"}, ["depth"])
    assert (len(cut["affected"]), cut["truncated"], kinds(cut)) == (2, True, ["truncated"])
    assert kinds(api.impact("raw", depth=0)) == ["depth"]


def test_as_of_leaves_out_later_events(api):
    assert found(api.impact("mapped", asOf=at(20))["affected"]).keys() == {"both"}
    assert found(api.impact("mapped", asOf=at(15))["affected"]) == {}
    assert kinds(api.impact("mapped", asOf=at(-1))) == ["noHistory"]


def test_only_a_column_that_a_full_schema_never_had_is_not_found(api):
    reply = api.get(impact_path("raw"), column="prise")
    assert reply.status_code == 404
    assert "The nearest: price," in reply.json()["message"]
    assert "unknownColumn" not in kinds(api.impact("raw", column="old"))
    assert "mapped" in found(api.impact("raw", column="PRICE")["affected"])
    assert kinds(api.impact("mapped", column="kost")) == ["unknownColumn"]


@pytest.mark.parametrize("parameter", [{"depth": 101}, {"format": "xls"}, {"asOf": "soon"}])
def test_a_bad_parameter_is_named(api, parameter):
    reply = api.get(impact_path("raw"), **parameter)
    assert [each["path"] for each in reply.json()["validationErrors"]] == list(parameter)


def test_a_job_affects_what_its_children_write(api):
    task = {"run_facets": {"parent": parent_facet("dag")}}
    api.store(model("loaded", [], event=task), model("report", ["loaded"]))
    path = impact_path("dag", JOB_NAMESPACE, "job")
    assert found(api.answer(path)["affected"]).keys() == {"loaded", "report"}
    assert api.get(path, column="x").status_code == 400


def test_every_name_of_the_same_data_gives_one_answer(api):
    path = dataset("/lake/t", "s3://b", symlinks=symlinks_facet("lake.t"))
    api.store(
        run_event("spark", inputs=["before"], outputs=[path]),
        model("after", ["lake.t"], b="lake.t:a"),
        model("before", ["after"], a="after:b"),
    )
    by_path = api.answer(impact_path("/lake/t", "s3://b"), column="a")
    assert by_path == api.impact("lake.t", column="a")
    assert found(by_path["affected"]) == {"after": ("certain", "b"), "before": ("certain", "a")}
    assert found(api.impact("before")["affected"]).keys() == {"lake.t", "after"}


@pytest.mark.parametrize("others", [[], ["s.staff"], ["s.staff", "s.shops"]])
def test_a_cte_may_stand_for_any_input(api, others):
    """The CTE is of `people`, which the model also names directly, so the guess is wrong or missing."""
    people, out = f"s.people{len(others)}", f"s.out{len(others)}"
    api.store(model(out, [people, *others], event=DBT, mail="c:email", id=f"{people}:id"))
    reply = api.impact(people, column="email")
    assert found(reply["affected"]) == {out: ("possible", "mail")}
    assert "inferredSource" in kinds(reply)
    assert found(api.impact(people, column="age")["affected"]) == {}


def test_csv_cells_stay_text(api):
    names = ["=1+1", "@x", "-2", "+3", "\t=4", " =5", 'a,"b"\nc']
    api.store(run_event("sheet", inputs=["cells"], outputs=names))
    reply = api.get(impact_path("cells"), format="csv")
    rows = [row for row in csv.DictReader(io.StringIO(reply.text, newline="")) if row["type"] == "dataset"]
    assert reply.headers["Content-Type"] == "text/csv; charset=utf-8"
    assert {row["name"] for row in rows} == {*(f"'{name}" for name in names[:-1]), names[-1]}
    assert api.get(impact_path("raw"), format="csv", depth=1).headers["Wakeline-Caveats"] == "depth"


def test_exposure_is_masked_only_if_every_path_is(api):
    tags = facet(tags=[{"key": "class", "value": "secret", "field": "email"}])
    hashed = model("hashed", ["users"], digest="users:email")
    [source] = hashed["outputs"][0]["facets"]["columnLineage"]["fields"]["digest"]["inputFields"]
    source["transformations"] = [{"type": "DIRECT", "masking": True}]
    api.store(
        dataset_event(dataset("users", schema=schema_facet("id", "email"), tags=tags)),
        hashed,
        model("safe", ["hashed"], digest="hashed:digest"),
        model("mixed", ["hashed", "users"], a="hashed:digest", b="users:email"),
        model("counts", ["users"], n="users:id"),
    )
    reply = api.answer("exposure", tag="class=secret")
    tables = [each for each in reply["exposed"] if each["asset"]["type"] == "dataset"]
    masked = {each["asset"]["name"]: each["masked"] for each in tables}
    assert masked == {"hashed": True, "safe": True, "mixed": False}
    assert {each["source"]["name"] for each in reply["exposed"]} == {"users"}
    assert [(each["asset"]["name"], each["columns"]) for each in reply["tagged"]] == [("users", ["email"])]
    assert api.answer("exposure", tag="class") == reply
    unknown = api.answer("exposure", tag="clas")
    assert (unknown["exposed"], kinds(unknown)) == ([], ["unknownTag"])
    assert "The nearest: class," in unknown["caveats"][0]["message"]
