"""Rules that hold for every route, as found in the router and in `/openapi.json`.

No worker runs, so no generated subscription is ever delivered.
"""

import asyncio
import re
from typing import get_args
from urllib.parse import quote

import pytest
import requests
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

from tests.support.bulky import wide_event
from tests.support.deployment import Deployment
from tests.support.events import encode, run_event
from wakeline_api.openapi import openapi_document
from wakeline_api.service import DIALECTS, Service
from wakeline_api.tokens import issue_token
from wakeline_schemas.settings import Scope
from wakeline_service.backend import Backend
from wakeline_service.ingest.ingestor import Message

PUBLIC = {"/healthz", "/readyz", "/metrics", "/openapi.json", "/", "/console/{file}"}
# Every other GET needs `browse`, and everything else `admin`.
PAYLOADS = re.compile(r"/raw$|/export$|/lineage/events|/events/lineage/?$|/facets/?$")
POSTS = {
    "/api/v1/lineage": "write",
    "/api/v1/lineage/batch": "write",
    "/v2/domains/{domainIdentifier}/lineage/events": "write",
    "/api/v1/openlineage/events/statuses": "browse",
    "/api/v1/openlineage/check": "browse",
}
GENERATED = sorted(
    (
        (method.upper(), path)
        for path, operations in openapi_document(DIALECTS)["paths"].items()
        for method in operations
        if not path.endswith("/testDestination")  # it would connect to a generated endpoint
    ),
    key=lambda operation: operation[0] == "DELETE",  # last, as the others use what they remove
)
CHECKS = [not_a_server_error, content_type_conformance, response_schema_conformance]


@pytest.fixture(scope="module")
def api(services, tmp_path_factory):
    directory = tmp_path_factory.mktemp("routes")
    with Deployment(services, directory, create_topic=False, kafka_bootstrap=None) as deployment:
        deployment.start_api()
        yield deployment


@pytest.fixture(scope="module")
def real_parameters(api):
    """By the start of a path, values that name something stored. Generated ones would only find 404s."""

    async def store_events():
        backend = Backend(api.settings)
        store = backend.store
        await store.open()
        raws = [encode(wide_event(3)), encode(run_event(event_type="FAIL")), b"not JSON"]
        await backend.ingestor.process([Message(raw) for raw in raws])
        store.close()

    asyncio.run(store_events())
    hook = {"category": "External", "type": "Webhook", "config": {"endpoint": "https://hooks.invalid/"}}
    wanted = {"name": "real", "alertType": "Notification", "resources": ["all"], "destinations": [hook]}
    created = api.request("POST", "/api/v1/events/subscriptions", json=wanted)
    assert created.status_code == 201, created.text
    subscription = created.json()
    runs = (job["latestRun"] for job in api.get("/api/v1/jobs")["jobs"])
    run = next(each for each in runs if each and each["outputDatasetVersions"])
    written = run["outputDatasetVersions"][0]["datasetVersionId"]
    node = {"nodeId": f"dataset:{written['namespace']}:{written['name']}"}
    return {
        f"/api/v1/openlineage/{kind}/": {"id": api.get(kind)[kind][0]["id"]}
        for kind in ("events", "assets", "relations", "runs")
    } | {
        "/api/v1/namespaces/{namespace}/datasets": {
            key: quote(text, safe="") for key, text in written.items()
        },
        "/api/v1/namespaces/": run["jobVersion"],
        "/api/v1/jobs/runs/": {"id": run["id"]},
        "/api/v1/runlineage/": {"runId": run["id"]},
        "/api/v1/lineage": node,
        "/api/v1/column-lineage": node,
        "/api/v1/stats/": {"period": "WEEK", "timezone": "Europe/Paris"},
        "/v2/domains/": {"domainIdentifier": api.settings.datazone_domain},
        "/api/v1/events/subscriptions/": {
            "id": subscription["id"],
            "name": "real",
            "destinationId": subscription["destinations"][0]["id"],
            "version": "0.1",
            "alertType": "notification",
        },
    }


@pytest.fixture(scope="module")
def description(api):
    schema = schemathesis.openapi.from_dict(api.get("/openapi.json"))
    schema.config.generation.update(with_security_parameters=False)
    return schema


async def test_every_route_but_the_public_ones_demands_a_token_with_its_scope(api):
    app = Service(api.settings).app
    routes = {(route.method, route.resource.canonical) for route in app.router.routes()}
    for close in app.cleanup_ctx:
        async for _ in close(app):
            pass
    assert {method for method, path in routes if path in PUBLIC} <= {"GET", "HEAD"}
    guarded = sorted((method, path) for method, path in routes if path not in PUBLIC)
    assert len(guarded) > 50

    def status(method, path, scopes):
        token = None if scopes is None else issue_token(api.settings, scopes, 600, "tests")
        return api.request(method, re.sub(r"\{\w+\}", "x", path), token).status_code

    for method, path in guarded:
        needed = POSTS.get(path, "admin")
        if method == "GET":
            needed = "read" if PAYLOADS.search(path) else "browse"
            needed = "admin" if path.endswith("/audit") else needed
        enough = {needed, "admin", "read" if needed == "browse" else needed}
        others = [scope for scope in get_args(Scope) if scope not in enough]
        refusals = [status(method, path, scopes) for scopes in (None, [], others)]
        assert refusals == [401, 403, 403], (method, path)
        assert status(method, path, [needed]) not in (401, 403, 500), (method, path)


@pytest.mark.parametrize(("method", "path"), GENERATED)
def test_generated_requests_get_no_500_and_replies_match_the_description(
    api, description, real_parameters, method, path
):
    operation = description[path][method]
    real = next((values for start, values in real_parameters.items() if path.startswith(start)), {})
    cases = operation.as_strategy()
    if "requestBody" in operation.definition.raw or list(operation.query):
        cases |= operation.as_strategy(GenerationMode.NEGATIVE)

    @seed(8)
    @settings(
        max_examples=2 if path.endswith("/retire") else 8,  # it waits five seconds for a worker
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(cases, st.booleans())
    def check(case, keeps_generated_path):
        if not keeps_generated_path:
            for name in real.keys() & case.path_parameters.keys():
                case.path_parameters[name] = real[name]
            if isinstance(case.query, dict):
                case.query |= {each.name: real[each.name] for each in operation.query if each.name in real}
        case.call_and_validate(api.url, session, {"Authorization": f"Bearer {api.token}"}, checks=CHECKS)

    with requests.Session() as session:
        session.trust_env = False
        check()
