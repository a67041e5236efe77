"""The stock pipeline's tables and jobs. `habits.py` reports them the way real producers do."""

from dataclasses import replace

from wakeline_tools.sample import tables
from wakeline_tools.sample.model import DAYS_OF_A_NEW_JOB, Job, Table, computed, copied
from wakeline_tools.sample.tables import LAKE, LOGISTICS, METASTORE, WAREHOUSE

# fmt: off
_orders, _lines = tables.clean_orders, tables.clean_order_lines
demand = Table(LAKE, "features/demand", LOGISTICS, "Expected sales of each product.", 3_150, (
    *copied(_lines, "product_id"),
    computed("expected_units", "double", "avg(quantity)", _lines["quantity"]),
), "feature", joined_on=(_orders["order_id"],), catalog_name="features.demand")

# Hadoop's spelling of the same bucket.
_shipments = replace(tables.clean_shipments, namespace="s3a://fernway-lake", catalog_name="")
transit_risk = Table(LAKE, "features/transit_risk", LOGISTICS, "Parcels that wilt on the way.", 16_600,
                     copied(_shipments), "feature", catalog_name="features.transit_risk")

# dbt knows the table only by its name in the catalog.
_demand_by_name = replace(demand, namespace=METASTORE, name=demand.catalog_name, catalog_name="")
stg_demand = Table(WAREHOUSE, "analytics.stock.stg_demand", LOGISTICS, "The forecast, as it is.", 3_150,
                   copied(_demand_by_name), "staging")
reorder_plan = Table(WAREHOUSE, "analytics.stock.reorder_plan", LOGISTICS, "What to buy this week.", 3_150, (
    *copied(stg_demand, "product_id"),
    computed("units", "integer", "ceil(expected_units * 7)", stg_demand["expected_units"]),
), "mart")
grower_orders = tuple(
    Table("sftp://files.growers.example", f"/inbox/orders_{country}.csv", LOGISTICS, "Read by the growers.",
          1_500, copied(reorder_plan), "report")
    for country in ("nl", "it")
)


def _task(name: str, description: str, *outputs: Table, runs: tuple[Job, ...] = ()) -> Job:
    return Job("airflow", f"stock_nightly.{name}", "TASK", LOGISTICS, description, outputs, runs)


def _model(table: Table, sql: str) -> Job:
    return Job("dbt", table.name, "MODEL", LOGISTICS, table.description, (table,), sql=sql, minutes=1)


DEMAND, TRANSIT_RISK = (
    Job("spark", f"forecast.{name}", "SQL_JOB", LOGISTICS, table.description, (table,))
    for name, table in (("demand", demand), ("transit_risk", transit_risk))
)
SELECT_ALL = _model(stg_demand, "select * from features.demand")
_PLAN = _model(reorder_plan, "select product_id, ceil(expected_units * 7) as units from stock.stg_demand")
# Each test of `reorder_plan`, with its assertion and column.
TESTS = {
    Job("dbt", f"test.{assertion}_reorder_plan_{column}", "TEST", LOGISTICS, "Tests the plan.", minutes=0):
        (assertion, column)
    for assertion, column in (("not_null", "units"), ("unique", "product_id"))
}
# One mapped task, which runs once for each country.
SEND_ORDERS = tuple(_task("send_orders", "Sends a country's growers their orders.", each)
                    for each in grower_orders)

STOCK_DAG = Job("airflow", "stock_nightly", "DAG", LOGISTICS, "Orders next week's plants.", children=(
    _task("forecast", "Submits the Spark jobs.", runs=(DEMAND, TRANSIT_RISK)),
    _task("dbt_run", "Builds the dbt models.", runs=(SELECT_ALL, _PLAN)),
    _task("dbt_test", "Tests the dbt models.", runs=tuple(TESTS)),
    *SEND_ORDERS,
), days=DAYS_OF_A_NEW_JOB)
# fmt: on

TASK_ORDER = {
    "forecast": ["dbt_run"],
    "dbt_run": ["dbt_test", "send_orders"],
    "dbt_test": [],
    "send_orders": [],
}

# What fails on the last night. The Spark application catches its error, so its task completes.
FAILURES = {
    TRANSIT_RISK: "SparkException: Task failed while writing rows to s3://fernway-lake/features/transit_risk",
    next(iter(TESTS)): "Got 12 results, configured to fail if != 0",
    STOCK_DAG.children[2]: "dbt test exited with code 1.",
    SEND_ORDERS[0]: "SSHException: files.growers.example closed the connection",
    STOCK_DAG: "Tasks dbt_test and send_orders failed.",
}
