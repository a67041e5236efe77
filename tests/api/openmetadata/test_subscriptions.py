"""Saving, versioning, listing and deleting subscriptions. No worker runs, so nothing is delivered."""

import json
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.events_api import EVENTS, MASK, S, destination, replace, rule, subscription
from wakeline_api.tokens import issue_token

BY_ID, BY_NAME = S + "/{id}", S + "/name/{name}"


@pytest.fixture
def body(hook):
    return subscription("orders", destination(hook.url))


def operations(api):
    found = [(method.upper(), path) for path, item in api.paths.items() for method in item]
    assert len(found) == 32
    return found


def unknown():
    key = uuid.uuid4()
    return {"id": key, "destinationId": key, "name": "nobody", "version": "0.1", "alertType": "Notification"}


def test_every_operation_needs_a_token_with_its_scope(api):
    tokens = {scope: issue_token(api.deployment.settings, [scope], 600, "t") for scope in ("read", "write")}
    for method, path in operations(api):
        api.call(method, path, status=401, options={"token": None}, **unknown())
        api.call(method, path, status=403, options={"token": tokens["write"]}, **unknown())
        admitted = 404 if "{id}" in path or "{name}" in path else 200
        api.call(
            method,
            path,
            status=admitted if method == "GET" else 403,
            options={"token": tokens["read"]},
            **unknown(),
        )


def test_an_unknown_subscription_is_404_and_a_malformed_id_is_400(api):
    for method, path in operations(api):
        if "{id}" in path or "{name}" in path:
            api.call(method, path, [], status=404, **unknown())
        if "{id}" in path:
            assert "id" in api.call(method, path, [], status=400, **unknown() | {"id": "7"}).json()["message"]


def test_an_unknown_route_or_method_gets_the_same_error_body(api):
    for method, path, status in [("GET", f"{EVENTS}/other", 404), ("POST", EVENTS, 405)]:
        assert api.deployment.request(method, path).json()["code"] == status


def test_post_fills_in_defaults_and_refuses_a_taken_name(api, hook, body):
    del body["pollInterval"]
    body["destinations"][0]["config"]["headers"] = {"X-Absent": None}
    dropped = {
        "className": "x",
        "domains": ["d"],
        "config": {},
        "notificationTemplate": {},
        "description": None,
    }
    response = api.call("POST", S, body | dropped | {"name": "a.b"}, status=201)
    saved = response.json()
    assert response.headers["Location"] == saved["href"] == f"{api.deployment.url}{S}/{saved['id']}"
    assert saved.items() >= {"enabled": True, "retries": 3, "batchSize": 10, "pollInterval": 10}.items()
    assert saved.items() >= {"version": 0.1, "updatedBy": "tests", "fullyQualifiedName": '"a.b"'}.items()
    assert saved["filteringRules"] == {"resources": ["all"], "rules": [], "actions": []}
    assert not saved.keys() & {*dropped, "resources", "changeDescription"}
    assert saved["destinations"][0].items() >= {"enabled": True, "timeout": 10, "readTimeout": 12}.items()
    assert saved["destinations"][0]["config"] == {"endpoint": hook.url, "httpMethod": "POST", "headers": {}}
    assert api.get(BY_ID, id=saved["id"].upper()) == api.get(BY_NAME, name="a.b") == saved
    api.call("POST", S, body | {"name": "a.b"}, status=409)


def test_only_a_real_change_makes_a_version(api, body):
    owners = [{"id": str(uuid.uuid4()), "type": "team", "name": "data"}]
    steps = [
        (body, 201, "entityCreated", 0.1),
        (body | {"retries": 3}, 200, "entityNoChange", 0.1),
        (body | {"description": "Orders"}, 200, "entityUpdated", 0.2),
        (body | {"retries": 5, "owners": owners}, 200, "entityUpdated", 0.3),
    ]
    for sent, status, change, version in steps:
        response = api.call("PUT", S, sent, status=status)
        assert (response.headers["X-OpenMetadata-Change"], response.json()["version"]) == (change, version)
    saved = response.json()
    changes = saved["changeDescription"]
    assert changes["previousVersion"] == 0.2
    assert [(each["name"], json.loads(each["newValue"])) for each in changes["fieldsAdded"]] == [
        ("owners", owners)
    ]
    assert changes["fieldsUpdated"] == [{"name": "retries", "oldValue": 3, "newValue": 5}]
    assert changes["fieldsDeleted"] == [{"name": "description", "oldValue": "Orders"}]
    history = [json.loads(text) for text in api.get(BY_ID + "/versions", id=saved["id"])["versions"]]
    assert [each["version"] for each in history] == [0.3, 0.2, 0.1]
    assert history[0] == saved
    assert api.get(BY_ID + "/versions/{version}", id=saved["id"], version="0.2") == history[1]
    for version, status in [("0.4", 404), ("0.25", 404), ("1", 404), ("nan", 400)]:
        api.call("GET", BY_ID + "/versions/{version}", status=status, id=saved["id"], version=version)


def test_concurrent_saves_lose_no_version(api, body):
    with ThreadPoolExecutor(10) as pool:
        puts = list(pool.map(lambda _: api.deployment.request("PUT", S, json=body), range(5)))
        assert sorted(put.status_code for put in puts) == [200, 200, 200, 200, 201]
        saved = puts[0].json()
        filters = [rule("filterByFqn", fqnList=[str(number)]) for number in range(10)]
        list(
            pool.map(
                lambda each: api.patch(saved, {"op": "add", "path": "/input/filters/-", "value": each}),
                filters,
            )
        )
    history = [json.loads(text) for text in api.get(BY_ID + "/versions", id=saved["id"])["versions"]]
    assert [each["version"] for each in history] == [tenths / 10 for tenths in range(11, 0, -1)]
    assert sorted(history[0]["input"]["filters"], key=str) == filters


def test_a_patch_edits_the_document_that_get_shows(api, body):
    saved = api.create(body)
    ignored = [replace("/version", 9), replace("/updatedBy", "x"), replace("/filteringRules/rules", [1])]
    response = api.call("PATCH", BY_NAME, ignored, name="orders")
    assert (response.json(), response.headers["X-OpenMetadata-Change"]) == (saved, "entityNoChange")
    patched = api.patch(saved, replace("/filteringRules/resources/0", "table"))
    assert (patched["version"], patched["filteringRules"]["resources"]) == (0.2, ["table"])
    plain_json = {"headers": {"Content-Type": "application/json"}}
    api.call("PATCH", BY_ID, [], status=415, options=plain_json, id=saved["id"])


def test_a_failing_patch_changes_nothing(api, body):
    saved = api.create(body)
    for operation, named in [
        ({"op": "test", "path": "/enabled", "value": False}, "Operation 2"),
        ({"op": "remove", "path": "/nothing"}, "Operation 2"),
        ({"op": "merge", "path": "/enabled"}, "1.op"),
        ({"op": "add", "path": "/colour", "value": 1}, "colour"),
        ({"op": "add", "path": "/resources", "value": ["table"]}, "/filteringRules/resources"),
        ({"op": "remove", "path": "/filteringRules"}, "resources"),
        (replace("/name", "other"), "name"),
        (replace("/id", str(uuid.uuid4())), "id"),
        (replace("/batchSize", 0), "batchSize"),
        (replace("", []), "object"),
    ]:
        assert named in api.patch(saved, replace("/retries", 9), operation, status=400)["message"]
    deep = b'[{"op": "add", "path": "/description", "value": %b}]' % (b"[" * 600 + b"]" * 600)
    for patch in ({"op": "remove"}, deep):
        api.call("PATCH", BY_ID, patch, status=400, id=saved["id"])
    assert api.get(BY_ID, id=saved["id"]) == saved


def test_a_patch_cannot_grow_a_subscription_without_bound(api, body):
    saved = api.create(body | {"input": {"filters": [rule("filterByFqn", fqnList=["x" * 500_000])]}})
    double = {"op": "copy", "from": "/input/filters/0", "path": "/input/filters/-"}
    assert "2 MiB" in api.patch(saved, double, double, status=400)["message"]


def test_a_destination_keeps_its_id_by_position_and_type_unless_another_claims_it(api, hook):
    def ids_after(*destinations):
        saved = api.deployment.request("PUT", S, json=subscription("orders", *destinations)).json()
        return [each["id"] for each in saved["destinations"]]

    webhook, slack = destination(hook.url), destination(hook.url, "Slack")
    first, second = ids_after(webhook, webhook)
    kept, retyped = ids_after(destination(hook.url + "/moved"), slack)
    assert kept == first and retyped not in (first, second)
    fresh, claimed = ids_after(webhook, webhook | {"id": first})
    assert claimed == first and fresh not in (first, second, retyped)
    assert "destinations.1.id" in api.refusal(subscription("twice", *[webhook | {"id": first}] * 2))


@pytest.mark.parametrize("name", ["versions", "resources", "a/b %2F {c} é?#", "x" * 256])
def test_any_name_can_stand_in_a_path(api, body, name):
    saved = api.create(body | {"name": name, "description": "\0 \ud800 <b>"})
    assert saved["description"] == "\0 \ud800 <b>"
    assert api.get(BY_NAME, name=name) == saved
    assert api.get(BY_NAME + "/eventsRecord", name=name)["totalEventsCount"] == 0


def test_cursors_visit_every_subscription_once_in_both_directions(api, body):
    names = ["B", "a", "a:b", "c", "é"]
    for name in reversed(names):
        api.create(
            body
            | {"name": name}
            | ({"alertType": "Observability", "resources": ["table"]} if name == "c" else {})
        )
    pages = [api.get(S, {"limit": 2})]
    for direction in ("after", "before"):
        while cursor := pages[-1]["paging"].get(direction):
            pages.append(api.get(S, {"limit": 2, direction: cursor}))
    forwards = [names[:2], names[2:4], names[4:]]
    assert [[each["name"] for each in page["data"]] for page in pages] == forwards + forwards[1::-1]
    assert {page["paging"]["total"] for page in pages} == {5}
    assert api.get(S, {"limit": 0}) == {"data": [], "paging": {"total": 5}}
    assert api.get(S, {"alertType": "Observability"})["paging"] == {"total": 1}
    assert api.get(S, {"notificationTemplate": uuid.uuid4()})["data"] == []
    for params in [
        pages[1]["paging"],
        {"after": "x"},
        {"before": "é"},
        {"limit": 1_000_001},
        {"alertType": "x"},
    ]:
        api.call("GET", S, params=params, status=400)


def test_status_details_come_only_when_asked_for(api, body):
    api.create(body)
    for fields, expected in [("owners", None), ("owners, statusDetails", "active"), ("*", "active")]:
        for saved in [
            api.get(BY_NAME, {"fields": fields}, name="orders"),
            *api.get(S, {"fields": fields})["data"],
        ]:
            assert saved["destinations"][0].get("statusDetails", {}).get("status") == expected


@pytest.mark.parametrize("path", [BY_ID, BY_NAME, S + "/async/{id}"])
def test_deletion_is_final(api, body, path):
    saved = api.create(body)
    is_job = "async" in path
    reply = api.call("DELETE", path, status=202 if is_job else 200, id=saved["id"], name="orders").json()
    assert (
        reply.items()
        >= ({"entityName": "orders", "hardDelete": True, "recursive": True} if is_job else saved).items()
    )
    api.call("GET", BY_ID + "/versions", status=404, id=saved["id"])
    for collection in ("subscriptions", "subscription_versions", "delivery_progress"):
        assert api.deployment.database[collection].count_documents({}) == 0
    assert api.create(body)["id"] != saved["id"]


def test_a_bad_field_is_refused_by_name(api, body):
    for name, values in {
        "name": [None, "", "a::b", "a\nb", "\ud800", "x" * 257, 7],
        "alertType": [None, "ActivityFeed", "Custom"],
        "resources": [[], ["table", "pipeline"], ["dashboard"], "all"],
        "destinations": [[], body["destinations"] * 51, [7]],
        "retries": [-1, 21, "3", True, 1.5],
        "batchSize": [0, 1001],
        "pollInterval": [0, 3601],
        "enabled": ["yes"],
        "trigger": [{"triggerType": "Scheduled"}],
        "owners": [[{"type": "team"}]],
        "provider": ["other"],
        "colour": ["red"],
    }.items():
        for value in values:
            assert api.refusal(body | {name: value}).startswith(name)
    assert api.refusal(body | {"alertType": "Observability"}).startswith("resources")
    for raw in (b"{", b"[]", b"\xff", b'{"\\ud800": 1}'):
        api.refusal(raw)
    assert api.get(S)["data"] == []


def test_a_bad_destination_is_refused_by_name_at_save_and_at_test(api, hook):
    host = hook.url.removeprefix("http://")
    endpoints = [
        f"ftp://{host}",
        f"http://u:p@{host}",
        "http:///x",
        host,
        f"{hook.url}0000",
        f"{hook.url}/\n",
    ]
    headers = [{"A": "1\r\nB: 2"}, {"host": "x"}, {"X-OM-Signature": "x"}, {"a b": "1"}, {"A": 1}]
    configs = [
        *({"endpoint": each} for each in [*endpoints, f"{hook.url}?{MASK}"]),
        *({"headers": each} for each in headers),
        *({"authType": each} for each in [{"type": "oauth2"}, {"type": "bearer"}]),
        *({"secretKey": each} for each in [MASK, "\ud800"]),
        {"httpMethod": "GET"},
        {"receivers": ["x"]},
        {"sendToAdmins": True},
    ]
    cases = [(destination(hook.url, config=each), f"config.{next(iter(each))}") for each in configs]
    fields = [{"category": "Owners"}, {"timeout": 0}, {"readTimeout": 61}, {"id": "7"}]
    cases += [(destination(hook.url, **each), next(iter(each))) for each in fields]
    for bad, path in cases:
        assert api.refusal(subscription("bad", bad)).startswith(f"destinations.0.{path}")
        assert path in api.refusal({"destinations": [bad]}, template=S + "/testDestination")
    for kind in ("Email", "ActivityFeed"):
        message = api.refusal(subscription("bad", destination(hook.url, kind)))
        assert all(offered in message for offered in ("Webhook", "Slack", "MsTeams", "GChat"))
    assert hook.requests == []


def test_a_bad_rule_is_refused_by_name(api, body):
    table = {"alertType": "Observability", "resources": ["table"]}
    for fields, group, bad in [
        ({}, "filters", rule("filterByDomain", domainList=["x"])),
        ({}, "filters", rule("filterByFqn")),
        ({}, "filters", rule("filterByFqn", fqnList=[])),
        ({}, "filters", rule("filterByFqn", fqnList=[""])),
        ({}, "filters", rule("filterByFqn", sourceList=["x"])),
        ({}, "filters", rule("filterByGeneralMetadataEvents", fqnList=["x"])),
        ({"resources": ["table"]}, "actions", rule("GetTableSchemaChanges")),
        (table, "filters", rule("GetTableSchemaChanges")),
        (table, "actions", rule("filterByFqn", fqnList=["x"])),
        (table, "actions", rule("GetPipelineStatusUpdates", pipelineStateList=["Failed"])),
    ]:
        assert bad["name"] in api.refusal(body | fields | {"input": {group: [bad]}})
    assert "ud800" in api.refusal(body | {"input": {"filters": [rule("\ud800")]}})
    either = rule("filterByFqn", fqnList=["x"]) | {"prefixCondition": "OR"}
    assert "prefixCondition" in api.refusal(body | {"input": {"filters": [either]}})


def test_a_value_that_looks_like_an_expression_is_saved_as_text(api, body):
    entry = rule("filterByFqn", "exclude", fqnList=["a') or true", ".*\ud800"]) | {"prefixCondition": "AND"}
    saved = api.create(body | {"input": {"filters": [entry]}})
    [shown] = saved["filteringRules"]["rules"]
    assert saved["input"]["filters"] == [entry]
    assert (shown["effect"], shown["condition"]) == (
        "exclude",
        "matchAnyEntityFqn({'a'') or true','.*\ud800'})",
    )


@pytest.mark.parametrize(
    ("alert_type", "actions"),
    [
        ("notification", {"all": [], "table": [], "pipeline": [], "lineageEvent": []}),
        (
            "OBSERVABILITY",
            {
                "table": [
                    "GetTableSchemaChanges",
                    "GetTableFailedTests",
                    "GetTableLateness",
                    "GetTableProblems",
                    "GetTableRecoveries",
                ],
                "pipeline": ["GetPipelineStatusUpdates"],
            },
        ),
    ],
)
def test_every_described_rule_can_be_saved(api, body, alert_type, actions):
    resources = api.get(S + "/{alertType}/resources", alertType=alert_type)["data"]
    assert {
        each["name"]: [action["name"] for action in each["supportedActions"]] for each in resources
    } == actions
    for resource in resources:
        conditions = [each["condition"] for each in resource["supportedFilters"]]
        assert len(conditions) == 11 and "matchAnyEventType(${eventTypeList})" in conditions
        entries = {
            group: [rule(each["name"], **dict.fromkeys(each["arguments"], ("x",))) for each in resource[key]]
            for group, key in [("filters", "supportedFilters"), ("actions", "supportedActions")]
        }
        fields = {"name": resource["name"], "alertType": alert_type.title(), "resources": [resource["name"]]}
        assert len(api.create(body | fields | {"input": entries})["filteringRules"]["rules"]) == 11
    api.call("GET", S + "/{alertType}/resources", status=400, alertType="ActivityFeed")
