"""The shop's jobs: three daily Airflow DAGs with Spark and dbt under them, and one Flink stream."""

from dataclasses import replace

from wakeline_tools.sample import tables
from wakeline_tools.sample.model import DAYS_OF_A_NEW_JOB, FIRST_DAY, Job, Table
from wakeline_tools.sample.tables import ANALYTICS, FINANCE, GROWTH, LOGISTICS, PLATFORM


def _task(name: str, owner: str, description: str, *outputs: Table, runs: tuple[Job, ...] = ()) -> Job:
    return Job("airflow", name, "TASK", owner, description, outputs, runs)


def _spark(name: str, description: str, *outputs: Table) -> Job:
    return Job("spark", f"clean_lake.{name}", "SQL_JOB", PLATFORM, description, outputs, minutes=7)


def _model(table: Table, tail: str) -> Job:
    selected = ",\n  ".join(
        column.name if source == column.name else f"{source} as {column.name}"
        for column in table.columns
        for source in [column.expression or column.sources[0].path]
    )
    sql = f"select\n  {selected}\n{tail}"
    return Job("dbt", table.name, "MODEL", table.owner, table.description, (table,), sql=sql, minutes=2)


# fmt: off
_SPARK_JOBS = (
    _spark("orders", "Drops repeats and test purchases.", tables.clean_orders, tables.clean_order_lines),
    _spark("customers", "Hashes personal data.", tables.clean_customers),
    _spark("products", "Converts costs to euros.", tables.clean_products),
    replace(_spark("sessions", "Drops visits by robots.", tables.clean_sessions),
            minutes=3, extra_minutes=(3, 4, 5, 6)),
    _spark("shipments", "Matches the carrier's scans to orders.", tables.clean_shipments),
)

_SALES = _model(tables.fct_sales,
                "from clean.orders\njoin clean.order_lines using (order_id)\n"
                "join clean.products using (product_id)")
_DBT_MODELS = (
    replace(_SALES, earlier_sql=_SALES.sql.replace("join clean.products", "left join clean.products")),
    _model(tables.dim_customers,
           "from clean.customers\nleft join clean.sessions using (customer_id)\ngroup by 1, 2, 3"),
    _model(tables.fct_deliveries, "from clean.orders\njoin clean.shipments using (order_id)"),
    _model(tables.daily_revenue, "from core.fct_sales\ngroup by 1, 2"),
    _model(tables.customer_value,
           "from core.dim_customers\njoin core.fct_sales using (customer_id)\ngroup by 1, 2, 3"),
    _model(tables.delivery_times,
           "from core.fct_deliveries\njoin core.dim_customers using (customer_id)\ngroup by 1"),
)

# Paused for the last three nights, after more than a week: its table is late whatever the weekday.
_UNTIL_PAUSED = range(FIRST_DAY, -3)
CARRIER_DAG = Job("airflow", "carrier_daily", "DAG", LOGISTICS, "Asks the carrier for news.", children=(
    replace(_task("carrier_daily.fetch_scans", LOGISTICS, "Fetches the carrier's report.",
                  tables.raw_parcel_scans), days=_UNTIL_PAUSED),
), days=_UNTIL_PAUSED)

LAKE_DAG = Job("airflow", "lake_nightly", "DAG", PLATFORM, "Fills the lake from the sources.", children=(
    _task("lake_nightly.copy_orders", PLATFORM, "Copies the day's orders.",
          tables.raw_orders, tables.raw_order_items),
    _task("lake_nightly.copy_customers", PLATFORM, "Copies the accounts.", tables.raw_customers),
    _task("lake_nightly.copy_products", PLATFORM, "Copies the catalogue.", tables.raw_products),
    _task("lake_nightly.clean_lake", PLATFORM, "Submits the Spark jobs.", runs=_SPARK_JOBS),
))

MARTS_DAG = Job("airflow", "marts_daily", "DAG", ANALYTICS, "Builds the marts and the reports.", children=(
    _task("marts_daily.dbt_build", ANALYTICS, "Builds and tests the dbt models.", runs=_DBT_MODELS),
    _task("marts_daily.export_audience", GROWTH, "Picks the best customers.", tables.loyal_audience),
    replace(_task("marts_daily.export_revenue", FINANCE, "Hands the takings to the ledger.",
                  tables.revenue_report), days=DAYS_OF_A_NEW_JOB),
))

SESSION_STREAM = Job("flink", "sessionize_page_views", "JOB", GROWTH,
                     "Ends a visit after 30 quiet minutes.", (tables.raw_sessions,))
# fmt: on

# It fails on the last night, and its DAG with it.
FAILING_TASK = MARTS_DAG.children[-1]
FAILURE = "AccessDenied: the role airflow-worker may not write s3://fernway-reports/finance/revenue.csv"
