"""The shop's datasets, from its sources to its reports. Column lineage follows from how each is declared."""

from wakeline_tools.sample.model import LAST_DAY, Column, Table, computed, copied, renamed

SHOP_DB = "postgres://shop-db.fernway.example:5432"
STREAMS = "kafka://streams.fernway.example:9092"
CARRIER = "sftp://files.carrier.example"
LAKE = "s3://fernway-lake"
WAREHOUSE = "trino://warehouse.fernway.example:8443"
METASTORE = "hive://metastore.fernway.example:9083"

PLATFORM, CHECKOUT, GROWTH = "data-platform", "checkout", "growth"
ANALYTICS, FINANCE, LOGISTICS = "analytics-engineering", "finance-data", "logistics"


def _landed(source: Table, name: str) -> Table:
    description = f"Nightly copy of {source.name}, as Parquet."
    return Table(LAKE, f"raw/{name}", PLATFORM, description, source.rows, copied(source), "raw")


def _cleaned(name: str, description: str, rows: int, *columns: Column) -> Table:
    path, catalog_name = f"clean/{name}", f"clean.{name}"
    return Table(LAKE, path, PLATFORM, description, rows, columns, "clean", catalog_name=catalog_name)


# fmt: off
orders = Table(SHOP_DB, "shop.public.orders", CHECKOUT, "One row per checkout.", 18_400, (
    Column("id", "bigint", "The order number that customers see."),
    Column("customer_id", "bigint"),
    Column("status", "varchar", "placed, paid, shipped or cancelled."),
    Column("placed_at", "timestamp"),
    Column("gift_wrap", "boolean", "Offered since the latest checkout release.", added_on_day=LAST_DAY),
), "source")
order_items = Table(SHOP_DB, "shop.public.order_items", CHECKOUT, "One row per product ordered.", 47_900, (
    Column("order_id", "bigint"),
    Column("product_id", "bigint"),
    Column("quantity", "integer"),
    Column("price_cents", "integer", "Price of one item, tax included."),
), "source")
customers = Table(SHOP_DB, "shop.public.customers", CHECKOUT, "Everyone with an account.", 212_000, (
    Column("id", "bigint"),
    Column("email", "varchar", personal=True),
    Column("country", "varchar", "ISO 3166 code."),
    Column("created_at", "timestamp"),
), "source")
products = Table(SHOP_DB, "shop.public.products", CHECKOUT, "Plants, pots and tools on sale.", 3_150, (
    Column("id", "bigint"),
    Column("title", "varchar"),
    Column("category", "varchar"),
    Column("cost_cents", "integer", "What we pay the grower."),
), "source")
parcel_scans = Table(CARRIER, "/outbox/parcel_scans.csv", LOGISTICS, "The carrier's daily report.", 16_700, (
    Column("order_ref", "varchar", "Our order number."),
    Column("collected_at", "timestamp"),
    Column("delivered_at", "timestamp"),
), "source")
page_views = Table(STREAMS, "web.page_views", GROWTH, "Every page shown in the web shop.", 1_260_000, (
    Column("session_id", "varchar"),
    Column("customer_id", "bigint", "Null until the visitor signs in."),
    Column("viewed_at", "timestamp"),
    Column("context", "struct", "What the browser told us.", fields=(
        Column("device", "varchar"),
        Column("ip", "varchar", personal=True),
        Column("campaign", "struct", fields=(Column("source", "varchar"), Column("name", "varchar"))),
    )),
), "source")

raw_orders = _landed(orders, "orders")
raw_order_items = _landed(order_items, "order_items")
raw_customers = _landed(customers, "customers")
raw_products = _landed(products, "products")
raw_parcel_scans = _landed(parcel_scans, "parcel_scans")
raw_sessions = Table(LAKE, "raw/sessions", GROWTH, "Page views folded into visits.", 148_000, (
    *copied(page_views, "session_id", "customer_id"),
    renamed(page_views["context.campaign.source"], "channel"),
    computed("started_at", "timestamp", "min(viewed_at)", page_views["viewed_at"]),
), "raw")

clean_orders = _cleaned(
    "orders", "Orders without repeats and test purchases.", 18_250,
    renamed(raw_orders["id"], "order_id"),
    *copied(raw_orders, "customer_id", "status", "placed_at", "gift_wrap"),
)
clean_order_lines = _cleaned(
    "order_lines", "Order items, priced in euros.", 47_500,
    *copied(raw_order_items, "order_id", "product_id", "quantity"),
    computed("amount", "decimal(12,2)", "quantity * price_cents / 100.0",
             raw_order_items["quantity"], raw_order_items["price_cents"]),
)
clean_customers = _cleaned(
    "customers", "Customers, with the address hashed.", 211_400,
    renamed(raw_customers["id"], "customer_id"),
    computed("email_hash", "varchar", "sha2(lower(email), 256)", raw_customers["email"]),
    *copied(raw_customers, "country", "created_at"),
)
clean_products = _cleaned(
    "products", "The catalogue, costed in euros.", 3_150,
    renamed(raw_products["id"], "product_id"),
    *copied(raw_products, "title", "category"),
    computed("unit_cost", "decimal(12,2)", "cost_cents / 100.0", raw_products["cost_cents"]),
)
clean_shipments = _cleaned(
    "shipments", "One row per delivered parcel.", 16_600,
    computed("order_id", "bigint", "cast(order_ref as bigint)", raw_parcel_scans["order_ref"]),
    *copied(raw_parcel_scans, "delivered_at"),
)
clean_sessions = _cleaned("sessions", "Visits, without robots.", 131_000, *copied(raw_sessions))

fct_sales = Table(WAREHOUSE, "analytics.core.fct_sales", ANALYTICS, "One row per product sold.", 47_500, (
    *copied(clean_orders, "order_id", "customer_id", "placed_at"),
    *copied(clean_products, "category"),
    renamed(clean_order_lines["amount"], "revenue"),
    computed("margin", "decimal(12,2)", "amount - quantity * unit_cost",
             clean_order_lines["amount"], clean_order_lines["quantity"], clean_products["unit_cost"]),
), "core", joined_on=(clean_order_lines["order_id"], clean_products["product_id"]))
dim_customers = Table(WAREHOUSE, "analytics.core.dim_customers", ANALYTICS, "Who buys from us.", 211_400, (
    *copied(clean_customers, "customer_id", "email_hash", "country"),
    computed("first_channel", "varchar", "min_by(channel, started_at)",
             clean_sessions["channel"], clean_sessions["started_at"]),
), "core", joined_on=(clean_sessions["customer_id"],))
fct_deliveries = Table(WAREHOUSE, "analytics.core.fct_deliveries", LOGISTICS, "Checkout to door.", 16_600, (
    *copied(clean_orders, "order_id", "customer_id"),
    computed("days_to_door", "integer", "date_diff('day', placed_at, delivered_at)",
             clean_orders["placed_at"], clean_shipments["delivered_at"]),
), "core", joined_on=(clean_shipments["order_id"],))

daily_revenue = Table(WAREHOUSE, "analytics.marts.daily_revenue", FINANCE, "Takings per day.", 8_760, (
    computed("day", "date", "date(placed_at)", fct_sales["placed_at"]),
    *copied(fct_sales, "category"),
    computed("revenue", "decimal(14,2)", "sum(revenue)", fct_sales["revenue"]),
    computed("margin", "decimal(14,2)", "sum(margin)", fct_sales["margin"]),
), "mart")
customer_value = Table(WAREHOUSE, "analytics.marts.customer_value", GROWTH, "Spend per customer.", 96_300, (
    *copied(dim_customers, "customer_id", "email_hash", "first_channel"),
    computed("lifetime_value", "decimal(14,2)", "sum(revenue)", fct_sales["revenue"]),
), "mart", joined_on=(fct_sales["customer_id"],))
delivery_times = Table(WAREHOUSE, "analytics.marts.delivery_times", LOGISTICS, "Speed per country.", 14, (
    *copied(dim_customers, "country"),
    computed("mean_days", "double", "avg(days_to_door)", fct_deliveries["days_to_door"]),
), "mart", joined_on=(fct_deliveries["customer_id"],))

revenue_report = Table("s3://fernway-reports", "finance/revenue.csv", FINANCE, "Read by the ledger.", 8_760,
                       copied(daily_revenue), "report")
loyal_audience = Table("s3://fernway-reports", "crm/loyal_customers.csv", GROWTH, "For the newsletter.",
                       9_600, copied(customer_value, "email_hash", "lifetime_value"), "report")
# fmt: on
