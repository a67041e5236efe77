"""What the presets and the other rules make of names, without a database."""

import pytest

from tests.support.cases import CASES_FOLDER
from tests.support.events import column_lineage_facet, dataset, encode, facet, parent_facet, run_event
from wakeline.rules_file import read_rules
from wakeline_lineage.names.rewriter import NameRewriter
from wakeline_lineage.parse.parser import EventParser
from wakeline_schemas.limits import MAX_NAME_CHARS
from wakeline_schemas.rules import PRESETS, STORED, Rules

LAKE = "s3://lake"


def rewriter(**rules):
    return NameRewriter(Rules.model_validate({"presets": list(PRESETS), **rules}))


def structure_of(event, **rules):
    parsed = EventParser(rename=rewriter(**rules)).parse(encode(event), 2**60)
    assert parsed.failure is None
    return parsed.derived.structure


def temporaries(event, **rules):
    return [each.name for each in structure_of(event, **rules).assets.values() if "temporary" in each.values]


@pytest.mark.parametrize(
    ("path", "table"),
    [
        ("t/dt=2026-03-02/region=north/part-00000-ab.snappy.parquet", "t"),
        ("/data/t/dt=1/", "/data/t"),
        ("t//dt=1", "t"),
        ("t/*.csv", "t"),
        ("t/{a,b}/[0-9]", "t"),
        ("t/2026-03-02", "t"),
        ("t/20260302/part-r-00001", "t"),
        ("t/2026/03/02", "t"),
        ("t/2026/03/02/23/*", "t"),
        ("t/2026/03/*", "t"),
        ("dt=1/part-0", "dt=1"),
        ("t/dt=1/000000_0", "t"),
        ("t/dt=1/_SUCCESS", "t"),
        *((path, path) for path in ("/dt=1", "2026/03/02", "/", "t/", "t/2026", "t/12345678", "t/part-time")),
        ("env=prod/orders", "env=prod/orders"),
    ],
)
def test_a_path_loses_its_partition(path, table):
    for namespace in (LAKE, "file", "ABFSS://box@account.example", "hdfs://node:8020"):
        assert rewriter()("dataset", namespace, path) == (namespace, table)
    assert rewriter()("dataset", LAKE, table) == (LAKE, table)
    assert rewriter()("dataset", "kafka://broker", path)[1] == path
    assert rewriter(presets=[])("dataset", LAKE, path)[1] == path


@pytest.mark.parametrize(
    ("sent", "job"),
    [
        ("load_20260302", "load"),
        ("2026-03-02_load", "load"),
        ("load_2026_03_02.insert.orders", "load.insert.orders"),
        ("load-2026-03-02T10:15:00.123+01:00-eu", "load-eu"),
        ("load 2026-03-02 10:15:00", "load"),
        ("load_20260302T101500Z", "load"),
        ("load_20260302_101500", "load"),
        ("load_20260301_20260302", "load"),
        ("load_20100101_20100102", "load"),
        ("load (2026-03-02)", "load"),
        ("load_1772445600000", "load"),
        ("load.0195568c-7d00-7b3a-9c11-5e0f2a6d4b88.step", "load.step"),
        ("20260302_101500_00042_ab3de", "query"),
        *((name, name) for name in ("2026-03-02", "load_12345678", "load_2026", "load_20261340", "top_100")),
    ],
)
def test_a_job_loses_what_differs_in_every_run(sent, job):
    assert rewriter()("job", "shop", sent) == ("shop", job)
    assert rewriter()("dataset", "shop", sent) == ("shop", sent)


def test_events_that_differ_in_partitions_and_dates_share_a_structure():
    def of_day(day):
        source = dataset(f"orders/dt={day}", LAKE)
        output = dataset(f"totals/{day}", LAKE, columnLineage=column_lineage_facet(sum=[(source, "price")]))
        parent = {"parent": parent_facet(f"nightly_{day}")}
        return structure_of(run_event(f"sum_{day}", inputs=[source], outputs=[output], run_facets=parent))

    first = of_day("2026-03-02")
    assert first.key == of_day("2026-03-03").key
    partitioned = {each.name: "partitioned" in each.values for each in first.assets.values()}
    assert partitioned == {"orders": True, "totals": True, "sum": False, "nightly": False}


@pytest.mark.parametrize(("path", "is_dropped"), [("orders/dt=1", False), ("orders", True)])
def test_dropping_a_partition_keeps_its_table(path, is_dropped):
    dropped = dataset(path, LAKE, lifecycleStateChange=facet(lifecycleStateChange="DROP"))
    assets = structure_of(run_event(outputs=[dropped])).assets.values()
    assert [each.is_dropped for each in assets if each.name == "orders"] == [is_dropped]


@pytest.mark.parametrize(
    ("job", "parent", "is_shared"),
    [
        ("20260302_101500_00042_ab3de", None, True),
        ("plan", "databricks_shell", True),
        ("plan", "pyspark-shell", True),
        ("spark_shell.plan", None, True),
        ("adhoc_20260302", None, True),
        ("query", None, False),
        ("plan", "nightly", False),
    ],
)
def test_which_jobs_are_shared(job, parent, is_shared):
    event = run_event(job, run_facets=parent and {"parent": parent_facet(parent)})
    assert ("shared" in structure_of(event, sharedJobs=[{"match": "^adhoc$"}]).values) == is_shared
    assert "shared" not in structure_of(event, presets=[]).values


@pytest.mark.parametrize("table", ["dw.pg_temp.a", "pg_temp_3.a", "tempdb..#a", "dw.A__DBT_TMP", "tmp_a"])
def test_a_temporary_table_belongs_to_its_pipeline_wherever_it_is_named(table):
    def named(parent):
        output = dataset("kept", columnLineage=column_lineage_facet(id=[(table, "id")]))
        event = run_event(inputs=[table], outputs=[output], run_facets=parent and {"parent": parent})
        return temporaries(event, temporary=[{"match": "^tmp_"}])

    assert named(None) == [table]
    assert named(parent_facet("wages_20260302")) == [f"{table} (shop/wages)"]
    assert named(parent_facet("task") | {"root": parent_facet("dag")}) == [f"{table} (shop/dag)"]


def test_lasting_tables_are_not_temporary():
    names = ["pg_temperature.a", "##all", "a#b", dataset("/tmp/a", "file"), dataset("#a", LAKE)]
    assert temporaries(run_event(inputs=names)) == []


def test_a_long_temporary_name_stays_within_the_limit_and_apart():
    table = "#" + "a" * (MAX_NAME_CHARS - 1)
    events = (run_event(inputs=[table], run_facets={"parent": parent_facet(each)}) for each in "xy")
    [first], [second] = map(temporaries, events)
    assert first != second
    assert len(first) == MAX_NAME_CHARS


def test_own_rules_see_a_name_before_the_presets_do():
    rename = rewriter(names=[{"match": r"^a_\d{8}$", "replace": "b"}], ignore=[{"match": r"^c_\d{8}$"}])
    assert rename("job", "shop", "a_20260302") == ("shop", "b")
    assert rename("job", "shop", "c_20260302") is None


def test_a_whole_scheme_is_mapped_and_a_namespace_still_has_its_own_mapping():
    rename = rewriter(namespaces={"s3a://": "s3://", "s3://old": LAKE, "s3a://odd": "gs://odd"})
    mapped = [rename("dataset", each, "t")[0] for each in ("S3A://lake", "s3a://old", "s3a://odd", "s3n://x")]
    assert mapped == [LAKE, LAKE, "gs://odd", "s3n://x"]


def test_lower_case_applies_within_its_scope():
    rename = rewriter(names=[{"namespace": "oracle://", "case": "lower"}, {"match": "^X", "case": "lower"}])
    names = [("oracle://db", "HR.A"), ("db", "HR.A"), ("db", "XY")]
    assert [rename("dataset", *each)[1] for each in names] == ["hr.a", "HR.A", "xy"]


def test_a_dollar_names_a_group_unless_it_is_escaped():
    rename = rewriter(names=[{"match": "(a)(b)", "replace": r"$2${1}\1\$1$x"}])
    assert rename("dataset", "db", "ab")[1] == "baa$1$x"


def test_a_stored_rule_with_a_plain_dollar_still_works():
    rules = Rules.model_validate({"names": [{"match": "a", "replace": "$1"}]}, context=STORED)
    assert NameRewriter(rules)("dataset", "db", "ab") == ("db", "$1b")


def test_a_file_can_turn_the_linking_of_spellings_off(tmp_path):
    (path := tmp_path / "rules.yaml").write_text("linkSpellings: false")
    assert read_rules(path).link_spellings is False


@pytest.mark.parametrize(
    ("file", "sent"), [("scheme.yaml", ("s3a://lake", "t")), ("dollar-whole.yaml", (LAKE, "t/dt=1"))]
)
def test_rules_as_people_first_write_them(file, sent):
    if not (path := CASES_FOLDER.with_name("producer-cases") / "files" / file).exists():
        pytest.skip("the producer cases are absent")
    assert NameRewriter(read_rules(path))("dataset", *sent) == (LAKE, "t")
