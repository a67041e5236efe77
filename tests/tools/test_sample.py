import json
from datetime import date

from jsonschema import Draft202012Validator
from referencing import Registry, Resource

from wakeline_tools.sample.events import sample_messages

TODAY = date(2026, 3, 1)
MESSAGES = sample_messages(TODAY)
GOOD = [json.loads(message) for message in MESSAGES[:-3]]


def facets_in(value):
    if isinstance(value, dict) and "_schemaURL" in value:
        yield value
    elif isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from facets_in(child)


def test_the_sample_is_the_same_all_day_and_lies_in_the_past():
    assert sample_messages(TODAY) == MESSAGES
    assert max(event["eventTime"] for event in GOOD) < TODAY.isoformat()


def test_a_sample_of_the_next_day_gives_no_night_a_second_run():
    def runs_of_last_night(events):
        return {event["run"]["runId"] for event in events if event["eventTime"].startswith("2026-02-28T22")}

    later = map(json.loads, sample_messages(date(2026, 3, 2))[:-3])
    assert runs_of_last_night(later) == runs_of_last_night(GOOD) != set()


def test_good_events_and_their_facets_pass_the_spec(shared):
    schemas = [json.loads(path.read_bytes()) for path in (shared / "spec").rglob("*.json")]
    registry = Registry().with_resources((each["$id"], Resource.from_contents(each)) for each in schemas)
    last_day = [event for event in GOOD if event["eventTime"].startswith("2026-02-28")]
    checks = [(event["schemaURL"], event) for event in last_day]
    checks += {json.dumps(each): (each["_schemaURL"], each) for each in facets_in(GOOD)}.values()
    for url, value in checks:
        validator = Draft202012Validator(
            {"$ref": url}, registry=registry.crawl(), format_checker=Draft202012Validator.FORMAT_CHECKER
        )
        assert [error.message for error in validator.iter_errors(value)] == []


def test_every_reported_column_traces_back_to_a_source_system():
    lineage = {
        output["name"]: output["facets"]["columnLineage"]["fields"]
        for event in GOOD
        for output in event["outputs"]
        if "columnLineage" in output["facets"]
    }

    def origins(table, column):
        if table not in lineage:
            return {f"{table}.{column}"}
        sources = lineage[table][column]["inputFields"]
        return set().union(*(origins(source["name"], source["field"]) for source in sources))

    assert all(origins(table, column) for table, columns in lineage.items() for column in columns)
    assert origins("finance/revenue.csv", "margin") == {
        "shop.public.order_items.quantity",
        "shop.public.order_items.price_cents",
        "shop.public.products.cost_cents",
    }


def test_a_task_fails_with_its_reason_and_takes_its_dag_along():
    failed = {event["job"]["name"]: event for event in GOOD if event["eventType"] == "FAIL"}
    assert list(failed)[-2:] == ["marts_daily.export_revenue", "marts_daily"]
    assert "AccessDenied" in failed["marts_daily.export_revenue"]["run"]["facets"]["errorMessage"]["message"]
