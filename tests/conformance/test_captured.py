"""What really happened when Spark, dbt and Airflow sent the captured events."""

import json

import pytest

from tests.support.changes import entries_in
from tests.support.deployment import Deployment
from tests.support.shared import SHARED

FILES = [path.read_bytes().splitlines() for path in sorted((SHARED / "captured").glob("*.jsonl"))]
WAREHOUSE = "/srv/shop/lake/warehouse"
SCORES_JOB = "orders_nightly.execute_insert_into_hadoop_fs_relation_command.features_customer_scores"

pytestmark = pytest.mark.skipif(not FILES, reason="the captured events are not beside this checkout")


class Shop:
    def __init__(self, deployment):
        self.deployment = deployment
        self.assets = {asset["name"]: asset for asset in deployment.all("assets")}
        self.names = {asset["id"]: name for name, asset in self.assets.items()}

    def detail(self, name):
        return self.deployment.get(f"assets/{self.assets[name]['id']}")

    def graph(self, name, **parameters):
        return self.deployment.get("graph", asset=self.assets[name]["id"], **{"depth": 100} | parameters)

    def runs_in(self, number):
        """The runs of the file with this number, oldest first."""
        run_ids = {json.loads(line)["run"]["runId"] for line in FILES[number - 1]}
        return [run for run in self.deployment.all("runs")[::-1] if run["runId"] in run_ids]

    def states_in(self, number, job):
        return [run["state"] for run in self.runs_in(number) if run["jobName"] == job]

    def last_write_of(self, dataset, **parameters):
        edges = self.graph(dataset, direction="upstream", depth=1, **parameters)["edges"]
        return [
            e["lastRun"]["state"] for e in edges if (e["type"], self.names[e["to"]]) == ("writes", dataset)
        ]


def end_of(number):
    return max(json.loads(line)["eventTime"] for line in FILES[number - 1])


@pytest.fixture(scope="module", params=["in order", "reversed"])
def shop(request, services, tmp_path_factory):
    with Deployment(
        services, tmp_path_factory.mktemp("captured"), create_topic=False, announce_max_age_hours=1e6
    ) as deployment:
        deployment.create_topics(deployment.topic, partitions=1)
        deployment.start()
        step = 1 if request.param == "in order" else -1
        for lines in FILES[::step]:
            for start in range(0, len(lines), 15):
                deployment.produce(lines[::step][start : start + 15])
                deployment.drain()
                deployment.get("namespaces")  # waits for the fold
        yield Shop(deployment)


def test_every_event_is_processed(shop):
    assert shop.deployment.get("events", status="processed")["total"] == len(set().union(*FILES))


@pytest.mark.parametrize("number", [1, 2, 6])
def test_the_good_runs_all_succeeded_apart_from_a_retry(shop, number):
    runs = shop.runs_in(number)
    failed = {run["jobName"] for run in runs if run["state"] in ("FAIL", "ABORT")}
    assert failed == ({"reporting_daily.wait_for_warehouse"} if number == 6 else set())
    assert {run["failedChildren"] for run in runs} == {0}


def test_the_spark_write_that_threw_failed(shop):
    [run] = shop.deployment.all("runs", state="FAIL", jobNamespace="spark-prod")
    assert run["jobName"] == SCORES_JOB
    assert shop.deployment.get(f"runs/{run['id']}")["error"]["message"]
    assert shop.last_write_of("/srv/shop/lake/features/customer_scores") == ["FAIL"]
    assert shop.detail("orders_nightly")["latestRun"]["failedChildren"] == 1
    assert not any(
        run["runId"].encode() in entry.body and b"Successful" in entry.body
        for entry in entries_in(shop.deployment.database)
    )


def test_the_failed_dbt_test_stays_on_its_table(shop):
    tests = shop.detail("shop.analytics.fct_orders")["tests"]
    assert {test["column"] for test in tests if not test["success"]} == {"paid"}
    assert any(test["success"] for test in tests)


def test_dbt_failed_and_skipped_the_model_behind_the_test(shop):
    assert shop.states_in(4, "dbt-run-shop") == shop.states_in(5, "dbt-run-shop") == ["FAIL"]
    assert shop.states_in(4, "model.shop.revenue_by_country") == ["ABORT"]
    assert shop.states_in(5, "shop.analytics.shop.revenue_by_country.build.run") == []


def test_the_mapped_task_failed_for_one_table_only(shop):
    assert shop.last_write_of("shop.reporting.revenue_eu") == ["FAIL"]
    assert shop.last_write_of("shop.reporting.revenue_us") == ["COMPLETE"]
    assert shop.last_write_of("shop.reporting.revenue_eu", asOf=end_of(6)) == ["COMPLETE"]
    assert shop.states_in(7, "reporting_daily.finance_export") == []
    assert shop.detail("reporting_daily")["latestRun"]["failedChildren"] == 1


def test_the_dag_has_its_datasets_and_its_task_order(shop):
    names = {node["name"] for node in shop.graph("reporting_daily", view="datasets", depth=1)["nodes"]}
    assert {"shop.analytics.revenue_by_country", "shop.reporting.finance_export"} <= names
    order = {
        (shop.names[r["from"]], shop.names[r["to"]])
        for r in shop.deployment.all("relations", type="precedes")
    }
    assert ("reporting_daily.load_region", "reporting_daily.finance_export") in order


def test_no_schema_changed(shop):
    columns = [column["name"] for column in shop.detail("shop.raw.customers")["columns"]]
    assert sorted(columns) == ["country", "customer_id", "email", "full_name"]
    changes = [json.loads(entry.body) for entry in entries_in(shop.deployment.database)]
    deleted = [
        field["name"]
        for change in changes
        for field in change.get("changeDescription", {}).get("fieldsDeleted", ())
    ]
    assert changes
    assert "columns" not in deleted
    for asset in shop.assets.values():
        for schema in shop.deployment.get(f"assets/{asset['id']}/schemas")["schemas"]:
            assert (schema["removed"], schema["retyped"]) == ([], []), asset["name"]


def test_amount_is_not_shown_as_unused(shop):
    trace = shop.graph("shop.lake.orders_enriched", column="amount", direction="downstream")
    assert "shop.analytics.stg_orders" in {shop.names[gap["to"]] for gap in trace["gaps"]}
    tables = shop.graph("shop.lake.orders_enriched", view="datasets", direction="downstream")["nodes"]
    wanted = {"stg_orders", "fct_orders", "dim_customers", "revenue_by_country", "finance_export"}
    assert wanted <= {node["name"].split(".")[-1] for node in tables}


@pytest.mark.parametrize(
    ("start", "direction", "reached"),
    [
        ("shop.raw.customers", "downstream", {"shop.analytics.dim_customers", "shop.reporting.mailing_list"}),
        ("shop.reporting.mailing_list", "upstream", {"shop.analytics.dim_customers", "shop.raw.customers"}),
    ],
)
def test_email_is_traced_through_the_cte(shop, start, direction, reached):
    nodes = shop.graph(start, column="email", direction=direction)["nodes"]
    assert reached <= {node["name"] for node in nodes if "email" in node["tracedColumns"]}


def test_each_hive_table_is_one_node_with_its_path(shop):
    nodes = shop.graph("silver.orders_enriched", view="datasets", merge="true")["nodes"]
    merged = {
        node["name"]: {each["name"] for each in node["names"]} for node in nodes if len(node["names"]) > 1
    }
    tables = ("silver.customers", "silver.orders_enriched", "gold.daily_revenue")
    assert merged == {name: {name, f"{WAREHOUSE}/{name.replace('.', '.db/')}"} for name in tables}


def test_no_cte_or_audit_table_is_an_asset(shop):
    assert [name for name in shop.assets if name == "c" or "dbt_test__audit" in name] == []


@pytest.mark.parametrize("number", [1, 3])
def test_the_runs_that_spark_never_ends_are_abandoned(shop, number):
    abandoned = [run["jobName"] for run in shop.runs_in(number) if run["abandoned"]]
    assert ["map_partitions" in name for name in abandoned] == [True, True]
