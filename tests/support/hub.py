"""A table that 400 jobs read."""

from tests.support.events import at, column_lineage_facet, dataset, facet, run_event, schema_facet

HUB = "mart.core.orders"
REGIONS = ("emea", "apac", "amer", "latam")


def reader_name(index):
    return f"reporting_daily_revenue_{REGIONS[index % 4]}_by_customer_segment_{index // 4:03}"


def hub_events():
    """Each reader writes a table, and every second one says from which column. Reader 123 failed."""
    events = [
        run_event(
            "load_hub", inputs=["mart.raw.orders"], outputs=[dataset(HUB, schema=schema_facet("amount"))]
        )
    ]
    for index in range(400):
        mapped = {} if index % 2 else {"columnLineage": column_lineage_facet(total=[(HUB, "amount")])}
        error = {"errorMessage": facet(message="The disk is full")} if index == 123 else None
        events.append(
            run_event(
                reader_name(index),
                "FAIL" if error else "COMPLETE",
                time=at(60),
                inputs=[HUB],
                outputs=[dataset(f"mart.reports.{reader_name(index)}", **mapped)],
                run_facets=error,
            )
        )
    return events
