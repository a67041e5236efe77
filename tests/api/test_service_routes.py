"""Health, readiness and the API's description of itself, with and without its dependencies."""

import jsonschema
import pytest

from tests.support.deployment import Deployment
from tests.support.events import column_lineage_facet, dataset, dataset_event, encode, run_event
from tests.support.proxy import MongoProxy
from tests.support.replies import assert_error
from tests.support.waiting import eventually

PREFIX = "/api/v1/openlineage"


@pytest.fixture(scope="module")
def database_link(services):
    with MongoProxy(services.mongo_url) as proxy:
        proxy.connect()
        yield proxy


@pytest.fixture(scope="module")
def api(services, tmp_path_factory, database_link):
    with Deployment(services, tmp_path_factory.mktemp("service")) as deployment:
        deployment.start_api(mongo_url=database_link.url)
        deployment.start_worker()
        yield deployment


@pytest.mark.parametrize("path", ["/healthz", "/readyz", "/openapi.json"])
def test_service_routes_need_no_token(api, path):
    assert api.request("GET", path, token=None).status_code == 200


def test_the_description_lists_the_event_parameters(api):
    listing = api.get("/openapi.json")["paths"][f"{PREFIX}/events"]["get"]
    public = {"offset", "limit", "runId", "jobNamespace", "jobName", "eventType", "from", "to"}
    ours = {"status", "errorCode", "producer", "asset", "order", "count", "cursor"}
    assert {parameter["name"] for parameter in listing["parameters"]} >= public | ours


def test_replies_match_the_description(api):
    report = dataset("report", columnLineage=column_lineage_facet(total=[("orders", "amount")]))
    loose_run = run_event(run_id="loose", inputs=["orders"], outputs=[report])
    api.produce([encode(loose_run), encode(dataset_event()), b"not json"])
    api.drain()
    events = api.all("events")
    paths = {
        "events",
        "assets",
        *(f"events/{event['id']}" for event in events),
        *(f"assets/{each}" for event in events for each in event["assetsCreated"]),
        *(f"relations/{each}" for event in events for each in event["relationsCreated"]),
    }
    assert len(paths) == 11
    description = api.get("/openapi.json")
    for path in paths:
        schema = reply_schema(description, path) | {"components": description["components"]}
        validator = jsonschema.Draft202012Validator(schema)
        validator.validate(api.get(path))
        assert not validator.is_valid({})


def reply_schema(description, path):
    collection, _, identifier = path.partition("/")
    [route] = [
        route
        for template, route in description["paths"].items()
        if (
            template.startswith(f"{PREFIX}/{collection}/{{") and template.count("/") == 5
            if identifier
            else template == f"{PREFIX}/{collection}"
        )
    ]
    return route["get"]["responses"]["200"]["content"]["application/json"]["schema"]


def test_a_database_outage_is_a_503_until_it_ends(api, database_link):
    database_link.cut()
    try:
        response = api.request("GET", "events")
        assert_error(response, 503)
        assert database_link.address not in response.text
        assert_error(api.request("GET", "/readyz", token=None), 503)
        assert api.request("GET", "/healthz", token=None).status_code == 200
    finally:
        database_link.connect()
    eventually(lambda: api.request("GET", "/readyz", token=None).status_code == 200)
    assert api.request("GET", "events").status_code == 200
