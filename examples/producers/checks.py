"""What wakeline must say about the examples. Each check's docstring is printed with its result."""

from examples.producers.answers import Answers, Json, WrongAnswerError


def expect(what: str, found: object, wanted: object) -> None:
    if found != wanted:
        raise WrongAnswerError(f"{what}: wanted {wanted!r}, found {found!r}")


def nothing_failed(answers: Answers) -> None:
    """Runs of all three tools arrived, and none has failed yet"""
    expect("namespaces", {run["jobNamespace"] for run in answers.all("runs")}, {"spark", "dbt", "airflow"})
    expect("failed runs", [run["jobName"] for run in answers.all("runs", state="FAIL")], [])
    expect("tests of charges", _test_results(answers), {"fare": True, "trip_id": True})


def spark_write_failed(answers: Answers) -> None:
    """The Spark write that threw is FAIL, and its application is no plain success"""
    expect("the edge into receipts", _last_writes(answers, "/receipts"), ["FAIL"])
    failed = answers.all("runs", state="FAIL", asset=answers.asset("dataset", "/receipts")["id"])
    expect("failed runs of receipts", len(failed), 1)
    error = answers.get(f"runs/{failed[0]['id']}")["error"]
    expect(f"the cause is in {error}", "fare over the limit" in str(error), True)
    expect("failedChildren", answers.asset("job", "price_trips")["latestRun"]["failedChildren"], 1)


def mapped_task_failed(answers: Answers) -> None:
    """The mapped task that failed is red on its own edge only"""
    expect("the edge into north", _last_writes(answers, "reports.north"), ["FAIL"])
    expect("the edge into south", _last_writes(answers, "reports.south"), ["COMPLETE"])
    dag_run = answers.asset("job", "bike_reports")["latestRun"]
    expect("the DAG's run", (dag_run["state"], dag_run["failedChildren"]), ("FAIL", 1))


def dbt_test_failed(answers: Answers) -> None:
    """The dbt test that failed stays on its table, beside the one that passed"""
    expect("tests of charges", _test_results(answers), {"fare": False, "trip_id": True})


def dbt_test_recovered(answers: Answers) -> None:
    """The dbt test that passes again is no longer shown as failed"""
    expect("tests of charges", _test_results(answers), {"fare": True, "trip_id": True})


def only_real_tables(answers: Answers) -> None:
    """No CTE, audit table or partition is an asset"""
    datasets = answers.all("assets", type="dataset")
    schemas = {
        "app": ["riders"],
        "loaded": ["trips"],
        "marts": ["trips", "charges", "district_takings", "rider_totals"],
        "reports": ["north", "south", "city", "best_riders"],
    }
    expect(
        "tables in PostgreSQL",
        sorted(each["name"] for each in datasets if each["namespace"].startswith("postgres")),
        sorted(f"bikes.{schema}.{table}" for schema, tables in schemas.items() for table in tables),
    )
    expect("partitions", [each["name"] for each in datasets if "day=" in each["name"]], [])


def fare_is_traced(answers: Answers) -> None:
    """The trace of `fare` names its gap at dbt's `select *`, and goes on beyond it"""
    graph, _ = _trace(answers, "loaded.trips", "fare")
    view = answers.asset("dataset", "marts.trips")["id"]
    expect("the ends of the gaps", {gap["to"] for gap in graph.get("gaps", [])}, {view})
    _, reached = _trace(answers, "marts.trips", "fare")
    expect("traced columns of reports.city", reached.get("bikes.reports.city"), ["takings"])


def phone_is_traced(answers: Answers) -> None:
    """The trace of `phone` gets through dbt's CTE to Airflow's report"""
    _, reached = _trace(answers, "app.riders", "phone")
    expect("traced columns of best_riders", reached.get("bikes.reports.best_riders"), ["phone"])


def fare_has_impact(answers: Answers) -> None:
    """The impact of `fare` reaches Airflow's report beyond the gap, as possible"""
    start = answers.asset("dataset", "loaded.trips")["id"]
    affected = answers.get(f"assets/{start}/impact", column="fare")["affected"]
    found = {each["asset"]["name"]: (each["certainty"], each["columns"]) for each in affected}
    expect("reports.city", found.get("bikes.reports.city"), ("possible", ["takings"]))


def personal_data_is_exposed(answers: Answers) -> None:
    """The exposure of dbt's tag `personal` reaches Airflow's report"""
    exposed = [each["asset"] for each in answers.get("exposure", tag="personal")["exposed"]]
    tables = [asset["name"] for asset in exposed if asset["type"] == "dataset"]
    expect("exposed tables", tables, ["bikes.reports.best_riders"])


def hive_tables_are_merged(answers: Answers) -> None:
    """A Hive table and its path are one node with merge=true"""
    start = answers.asset("dataset", "loaded.trips")["id"]
    nodes = answers.get("graph", asset=start, direction="upstream", depth=20, merge="true")["nodes"]
    for table in ("riders", "trips"):
        endings = (f"fleet.{table}", f"fleet.db/{table}")
        same = [node for node in nodes if node["type"] == "dataset" and node["name"].endswith(endings)]
        found = [(node["name"], len(node.get("names", []))) for node in same]
        expect("nodes and their counts of names", found, [(f"fleet.{table}", 2)])


def tasks_are_ordered(answers: Answers) -> None:
    """Airflow's tasks have their order"""
    tasks = {job["id"]: job["name"].split(".")[-1] for job in answers.all("assets", namespace="airflow")}
    edges = [edge for edge in answers.all("relations", type="precedes") if edge["from"] in tasks]
    expect(
        "precedes",
        sorted((tasks[edge["from"]], tasks.get(edge["to"])) for edge in edges),
        [("check_marts", "best_riders"), ("check_marts", "districts"), ("districts", "city")],
    )


def no_column_was_deleted(answers: Answers) -> None:
    """No change event deletes a column"""
    changes = list(answers.changes())
    expect("some change was announced", bool(changes), True)
    deletions = [
        (change["entityFullyQualifiedName"], field["oldValue"])
        for change in changes
        for field in (change.get("changeDescription") or {}).get("fieldsDeleted", [])
        if field["name"] == "columns"
    ]
    expect("deleted columns", deletions, [])
    columns = [column["name"] for column in answers.asset("dataset", "app.riders")["columns"]]
    expect("columns of app.riders", sorted(columns), ["district", "phone", "rider_id"])


def every_event_was_processed(answers: Answers) -> None:
    """Every event was processed"""
    expect("errors", [event["error"] for event in answers.all("events", status="failed")], [])


def _test_results(answers: Answers) -> dict[str, bool]:
    """By column, as each has one test."""
    tests = answers.asset("dataset", "marts.charges").get("tests", [])
    expect("tested columns", sorted(str(test["column"]) for test in tests), ["fare", "trip_id"])
    return {test["column"]: test["success"] for test in tests}


def _last_writes(answers: Answers, table: str) -> list[str | None]:
    edges = answers.get("graph", asset=answers.asset("dataset", table)["id"], direction="upstream", depth=1)
    return [(edge.get("lastRun") or {}).get("state") for edge in edges["edges"] if edge["type"] == "writes"]


def _trace(answers: Answers, table: str, column: str) -> tuple[Json, dict[str, list[str] | None]]:
    start = answers.asset("dataset", table)["id"]
    graph = answers.get("graph", asset=start, column=column, direction="downstream", depth=20)
    return graph, {node["name"]: node.get("tracedColumns") for node in graph["nodes"]}
