"""Secrets go to their destination and nowhere else, and so do requests."""

import json
import re
from pathlib import Path

import pytest

from tests.support.events import dataset_event
from tests.support.events_api import MASK, S, destination, replace, subscription
from tests.support.waiting import eventually

PLANTED = "planted"
TEST = S + "/testDestination"
SECRETS = {
    "secretKey": f"{PLANTED}-loser",
    "authType": {"type": "bearer", "secretKey": f"{PLANTED}-key"},
    "headers": {"X-Team": f"{PLANTED}-header"},
    "queryParams": {"token": f"{PLANTED}-parameter"},
}


@pytest.fixture(scope="module")
def worker(served):
    return served.deployment.start_worker()


@pytest.fixture(scope="module")
def manual():
    return (Path(__file__).parents[3] / "docs/subscriptions.md").read_text()


@pytest.fixture(scope="module")
def is_authentic(manual):
    """The function that the manual gives to receivers."""
    [snippet] = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    names = {}
    exec(snippet, names)
    return names["is_authentic"]


def change_something(api, name):
    api.deployment.request("POST", "/api/v1/lineage", json=dataset_event(name)).raise_for_status()


def test_the_manuals_subscription_is_delivered_and_its_snippet_verifies_it(
    api, worker, hook, manual, is_authentic
):
    body = json.loads(re.search(r"<<'JSON'\n(.*?)\nJSON", manual, re.DOTALL)[1])
    config = body["destinations"][0]["config"]
    config["endpoint"] = hook.url
    api.create(body | {"pollInterval": 1})
    change_something(api, "documented")
    [got] = eventually(lambda: hook.requests)
    signature, secret = got.headers["X-OM-Signature"], config["secretKey"]
    assert is_authentic(secret, got.body, signature)
    assert not is_authentic(secret, got.body + b" ", signature)
    assert not any(is_authentic(secret, got.body, other) for other in (None, "", "sha256=é"))
    assert not is_authentic("other", got.body, signature)


def test_a_secret_survives_edits_and_shows_in_no_reply_or_log(api, worker, hook, is_authentic):
    webhook = destination(f"{hook.url}/422?q={PLANTED}", config=SECRETS)
    saved = api.create(
        subscription("secret", webhook, destination(f"{hook.url}/422/{PLANTED}", "Slack"), retries=0)
    )
    assert [each["config"] for each in saved["destinations"]] == [
        {
            "endpoint": f"{hook.url}/422?{MASK}",
            "httpMethod": "POST",
            "secretKey": MASK,
            "authType": {"type": "bearer", "secretKey": MASK},
            "headers": {"X-Team": MASK},
            "queryParams": {"token": MASK},
        },
        {"endpoint": f"{hook.url}/{MASK}", "httpMethod": "POST"},
    ]
    assert api.call("PUT", S, subscription("secret", *saved["destinations"], retries=0)).json() == saved
    key = "/destinations/0/config/authType/secretKey"
    assert api.patch(saved, {"op": "copy", "from": key, "path": "/description"})["description"] == MASK
    replies = [api.patch(saved, {"op": "test", "path": key, "value": f"{PLANTED}-key"}, status=400)]
    replies.append(api.patch(saved, replace(key, f"{PLANTED}-rotated")))
    assert replies[-1]["version"] == 0.3
    assert [each["name"] for each in replies[-1]["changeDescription"]["fieldsUpdated"]] == ["destinations"]

    change_something(api, "secretive")
    eventually(lambda: len(api.get(S + "/listAllFailedEvents")) == 2)
    sent = {got.path: got for got in hook.requests}
    signed = sent.pop(f"/422?q={PLANTED}&token={PLANTED}-parameter")
    assert list(sent) == [f"/422/{PLANTED}"]
    assert signed.headers["X-Team"] == f"{PLANTED}-header"
    assert is_authentic(f"{PLANTED}-rotated", signed.body, signed.headers["X-OM-Signature"])

    variables = {"destinationId": saved["destinations"][0]["id"], "alertType": "Notification", "version": 0.3}
    for path in (path for path, item in api.paths.items() if "get" in item):
        replies.append(api.get(path, {"fields": "*"}, id=saved["id"], name="secret", **variables))
    replies.append(api.call("POST", TEST, {"destinations": [webhook]}).json())
    replies.append(
        api.refusal(
            subscription(
                "bad", destination(f"{hook.url}/ {PLANTED}", config={"headers": {"A": f"{PLANTED}\n"}})
            )
        )
    )
    versions = list(api.deployment.database["subscription_versions"].find())
    replies.append(api.call("DELETE", S + "/{id}", id=saved["id"]).json())
    assert PLANTED not in f"{replies}{versions}{api.deployment.api.log}{worker.log}"


def test_a_mask_never_carries_a_secret_to_another_place(api, hook):
    saved = api.create(subscription("moved", destination(f"{hook.url}/a?q=1", config=SECRETS)))
    first = "/destinations/0"
    for operation in [
        replace(f"{first}/config/endpoint", f"{hook.url}/b"),
        replace(f"{first}/config/endpoint", f"{hook.url}/b?{MASK}"),
        replace(f"{first}/config/endpoint", f"{hook.url}/a?q=2"),
        replace(f"{first}/type", "Slack"),
        {"op": "copy", "from": f"{first}/config/secretKey", "path": f"{first}/config/headers/X-Other"},
        {"op": "add", "path": "/destinations/-", "value": saved["destinations"][0] | {"id": None}},
    ]:
        assert "masked" in api.patch(saved, operation, status=400)["message"]
    assert "masked" in api.refusal({"destinations": saved["destinations"]}, template=TEST)
    assert (
        api.patch(saved, replace(f"{first}/config", {"endpoint": f"{hook.url}/b"} | SECRETS))["version"]
        == 0.2
    )


def test_trying_destinations_reports_each_in_order_and_stores_nothing(api, hook):
    unsigned = {"secretKey": "unused", "authType": {"type": "none"}}
    given = [destination(f"{hook.url}/503", "GChat"), destination(f"{hook.url}/204", config=unsigned)]
    failed, sent = api.call("POST", TEST, {"destinations": given, "alertName": "ignored"}).json()
    assert (failed["type"], sent["type"]) == ("GChat", "Webhook")
    assert "config" not in failed | sent
    assert failed["statusDetails"].items() >= {"status": "Failed", "statusCode": 503}.items()
    assert "503" in failed["statusDetails"]["reason"]
    assert sent["statusDetails"].items() >= {"status": "Success", "statusInfo": "No Content"}.items()
    got, _ = sorted(hook.requests, key=lambda each: each.path)
    assert json.loads(got.body) == {"message": "Test message from wakeline."}
    assert "X-OM-Signature" not in got.headers
    assert api.get(S)["data"] == api.get(S + "/listAllFailedEvents") == []


def test_a_loopback_literal_is_refused_at_save_until_it_is_allowed(api, hook, monkeypatch):
    guarded = api.deployment.start_api(webhook_allow=None)
    monkeypatch.setattr(api.deployment, "url", guarded.url)
    for host in ("127.0.0.1", "127.1", "2130706433", "[::ffff:127.0.0.1]"):
        given = destination(f"http://{host}:{hook.server_port}")
        assert "WAKELINE_WEBHOOK_ALLOW" in api.refusal(subscription("guarded", given))
        assert "WAKELINE_WEBHOOK_ALLOW" in api.refusal({"destinations": [given]}, template=TEST)
    by_name = destination(f"http://localhost:{hook.server_port}")
    saved = api.create(subscription("named", by_name, enabled=False))
    api.patch(saved, replace("/destinations/0/config/endpoint", hook.url), status=400)
    [tried] = api.call("POST", TEST, {"destinations": [by_name]}).json()
    assert "WAKELINE_WEBHOOK_ALLOW" in tried["statusDetails"]["reason"]
    assert hook.requests == []
