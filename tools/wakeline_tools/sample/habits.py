"""Gives the stock pipeline's events the habits of real Spark, dbt and Airflow."""

from collections.abc import Iterator
from datetime import date

from wakeline_tools.sample import stock
from wakeline_tools.sample.facets import custom_facet, facet
from wakeline_tools.sample.model import Job, Json


def as_really_sent(job: Job, event: Json, night: date) -> Iterator[Json]:
    if job == stock.STOCK_DAG:
        tasks = {task: {"downstream_task_ids": later} for task, later in stock.TASK_ORDER.items()}
        event["job"]["facets"]["airflow"] = custom_facet("airflow", "JobFacet", tasks=tasks)
    elif job in stock.SEND_ORDERS:
        instance = {"map_index": stock.SEND_ORDERS.index(job), "try_number": 1}
        event["run"]["facets"]["airflow"] = custom_facet("airflow", "RunFacet", taskInstance=instance)
    elif job == stock.DEMAND:
        event["outputs"][0]["name"] += f"/day={night}"
    elif job == stock.SELECT_ALL:
        # dbt cannot tell which columns a `select *` takes.
        del event["outputs"][0]["facets"]["columnLineage"]
    elif job in stock.TESTS:
        event["inputs"] = [_tested_table(job, event["eventType"])]
    yield event
    if job == stock.TRANSIT_RISK and event["eventType"] == "FAIL":
        # Spark's listener reports the end of the query as COMPLETE, also after its job has failed.
        run = {**event["run"], "facets": {"parent": event["run"]["facets"]["parent"]}}
        ended = event["eventTime"].replace("Z", ".040Z")
        yield {**event, "eventType": "COMPLETE", "eventTime": ended, "run": run}


def _tested_table(test: Job, event_type: str) -> Json:
    table: Json = {"namespace": stock.reorder_plan.namespace, "name": stock.reorder_plan.name}
    if event_type != "START":
        assertion, column = stock.TESTS[test]
        result = {
            "name": test.name.removeprefix("test."),
            "assertion": assertion,
            "column": column,
            "severity": "error",
            "success": event_type == "COMPLETE",
        }
        results = facet("dbt", "DataQualityAssertionsDatasetFacet", assertions=[result])
        table["inputFacets"] = {"dataQualityAssertions": results}
    return table
