"""Subscribing from the console, with a real receiver."""

import base64
import hmac
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.support.deployment import Deployment
from tests.support.drawn_graph import post_events
from tests.support.events import dataset, dataset_event, facet, run_event, schema_facet
from tests.support.events_api import MASK, S, destination, rule, subscription
from tests.support.subscriber import Subscriber
from tests.support.waiting import eventually
from wakeline_tools.stack.ports import LOOPBACK

ORDERS, REVENUE = "shop.public.orders", "shop.public.revenue<img src=x>"


def now():
    return datetime.now(UTC).isoformat()


def load(state):
    return run_event("load", state, time=now(), outputs=[ORDERS])


def reshaped(*columns):
    return dataset_event(dataset(ORDERS, schema=schema_facet(*columns)), time=now())


@pytest.fixture(scope="module")
def stack(services, tmp_path_factory):
    directory = tmp_path_factory.mktemp("watching")
    with Deployment(services, directory, kafka_bootstrap="", webhook_allow=LOOPBACK) as deployment:
        deployment.start()
        revenue = dataset(REVENUE, ownership=facet(owners=[{"name": "team:finance"}]))
        total = run_event("total", time=now(), inputs=[ORDERS], outputs=[revenue])
        post_events(deployment, [reshaped("id", "city"), load("FAIL"), total])
        yield deployment


@pytest.fixture
def receiver(stack):
    with Subscriber() as subscriber:
        yield subscriber
        for saved in stack.get(S)["data"]:
            stack.request("DELETE", f"{S}/{saved['id']}")


def add_filter(page, name):
    page.get_by_label("Filter to add").select_option(name)
    page.get_by_role("button", name="Add filter").click()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def test_a_typed_name_and_fail_alert(page, stack, receiver):
    page.goto("/#/subscriptions/new")
    preview = page.get_by_role("region", name="What it would have sent")
    page.get_by_label("Name", exact=True).fill("typed")
    page.get_by_label("About").select_option("Jobs")
    add_filter(page, "GetPipelineStatusUpdates")
    page.get_by_label("FAIL or ABORT").check()
    add_filter(page, "filterByUpstreamOf")
    page.keyboard.type("revenu")
    expect(preview).to_contain_text("No dataset or job is named 'revenu'")
    expect(page.get_by_role("group", name="Matches")).to_contain_text(REVENUE)
    page.get_by_role("searchbox", name="Upstream of").fill(REVENUE)
    expect(preview.get_by_role("row").filter(has_text="failed run").first).to_contain_text("load")

    page.reload()
    expect(page.locator(".picked")).to_contain_text(REVENUE)
    page.get_by_label("Endpoint").fill(receiver.url)
    press(page, "Create subscription")
    expect(page.get_by_role("heading", level=1)).to_have_text("typed")
    post_events(stack, [run_event("unrelated", "FAIL", time=now()), load("COMPLETE"), load("FAIL")])
    sent = receiver.wait_for(1).json
    assert sent["entityFullyQualifiedName"].endswith(".load")
    assert sent["changeDescription"]["fieldsUpdated"][0]["newValue"]["executionStatus"] == "Failed"
    expect(page.locator("main img")).to_have_count(0)


def test_watching_a_table_reports_what_goes_wrong_upstream(page, stack, receiver):
    [revenue] = stack.get("assets", name=REVENUE)["assets"]
    page.goto(f"/#/datasets/{revenue['id']}")
    page.get_by_role("link", name="Watch").click()
    expect(page.locator(".picked")).to_contain_text(REVENUE)
    add_filter(page, "filterByOwnerName")
    page.keyboard.type("team:fin")
    expect(page.get_by_role("button", name="team:finance")).to_be_visible()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator(".picked").last).to_contain_text("team:finance")
    page.get_by_role("button", name="Remove", exact=True).last.click()

    page.get_by_label("Endpoint").fill(receiver.url)
    press(page, "Send a test")
    expect(page.get_by_text("The test message arrived")).to_be_visible()
    page.get_by_label("Endpoint").fill(receiver.url + "/other")
    expect(page.get_by_text("The test message arrived")).to_have_count(0)
    press(page, "Create subscription")
    expect(page.get_by_role("region", name="Filters")).to_contain_text("Failed tests")

    assertions = facet(assertions=[{"assertion": "not_null", "column": "id", "success": False}])
    tested = dataset(ORDERS) | {"inputFacets": {"dataQualityAssertions": assertions}}
    post_events(stack, [load("FAIL"), reshaped("id"), run_event("check", time=now(), inputs=[tested])])
    eventually(lambda: len(stack.get(f"{S}/name/watch {REVENUE}/listSuccessfullySentChangeEvents")) == 3)
    press(page, "Refresh")
    for change in ("failed run", "columns changed", "failed test"):
        expect(page.get_by_role("region", name="Sent")).to_contain_text(change)
    assert len(receiver.requests) == 4


def test_watching_a_job_reports_its_failed_run(page, stack, receiver):
    [job] = stack.get("assets", name="total")["assets"]
    page.goto(f"/#/jobs/{job['id']}")
    page.get_by_role("link", name="Watch").click()
    page.get_by_label("Endpoint").fill(receiver.url)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("watch total")
    post_events(stack, [run_event(name, "FAIL", time=now()) for name in ("unrelated", "total")])
    assert receiver.wait_for(1).json["entityFullyQualifiedName"].endswith(".total")


def test_a_saved_subscription_is_edited_tested_paused_and_deleted(page, stack, receiver):
    page.expected_statuses.add(400)
    config = {"secretKey": "key", "headers": {"X-Team": "data"}, "queryParams": {"token": "t"}}
    hooks = [destination(f"{receiver.url}/a", config=config, timeout=7), destination(f"{receiver.url}/b")]
    failures = {"actions": [rule("GetPipelineStatusUpdates", pipelineStateList=["FAIL"])]}
    body = subscription("kept", *hooks, alertType="Observability", resources=["pipeline"], retries=0)
    saved = stack.request("POST", S, json=body | {"input": failures}).json()
    page.goto(f"/#/subscriptions/{saved['id']}")
    press(page, "Send a test")
    expect(page.get_by_text("The test message arrived")).to_have_count(2)

    page.get_by_role("link", name="Edit").click()
    endpoint = page.get_by_label("Endpoint").first
    endpoint.fill(f"{receiver.url}/elsewhere")
    press(page, "Save changes")
    expect(page.locator(".field-error")).to_contain_text("give every secret again")
    endpoint.fill(f"{receiver.url}/a")
    page.get_by_label("Headers", exact=True).first.fill(f"X-Team: {MASK}\nX-More: 1")
    add_filter(page, "filterByFqn")
    page.keyboard.type("load")
    press(page, "Save changes")
    press(page, "Pause")
    expect(page.get_by_text("Paused.")).to_be_visible()
    assert [each["timeout"] for each in stack.get(f"{S}/{saved['id']}")["destinations"]] == [7, 10]

    receiver.requests.clear()
    receiver.answer = lambda request: 503 if request.path == "/b" else 200
    post_events(stack, [load("FAIL")])
    press(page, "Resume")
    sent = eventually(lambda: next((each for each in receiver.requests if each.answer == 200), None))
    signature = "sha256=" + base64.b64encode(hmac.digest(b"key", sent.body, "sha256")).decode()
    assert sent.path == "/a?token=t"
    assert [sent.headers[name] for name in ("X-Team", "X-More", "X-OM-Signature")] == ["data", "1", signature]
    eventually(lambda: stack.get(f"{S}/id/{saved['id']}/failedEvents"))
    press(page, "Refresh")
    failing = page.get_by_role("row").filter(has_text="retry limit reached")
    expect(failing.locator('[data-label="Next retry (UTC)"] time')).to_be_visible()

    press(page, "Delete")
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("No subscriptions yet")).to_be_visible()


@pytest.mark.parametrize(
    ("resource", "rules", "warning"),
    [
        ("all", [rule("filterByUpstreamOf", fqnList=[ORDERS])], None),
        ("table", [rule("filterByOwnerName", ownerNameList=["team:finance"])], None),
        ("all", [rule("filterByOwnerName", ownerNameList=["finance"])], "owns nothing"),
        ("all", [rule("filterByFqn", fqnList=["orders"])], "No dataset or job is named 'orders'"),
        ("all", [rule("filterByEntityId", entityIdList=["load"])], "neither"),
        ("all", [rule("filterByEventType", eventTypeList=["FAIL"])], "'FAIL' never matches"),
        ("pipeline", [rule("filterByFqn", fqnList=[ORDERS])], "No change can pass"),
        ("table", [rule("filterByChangeKind", changeKindList=["failedRun"])], "No change can pass"),
        ("table", [rule("filterBySource", "exclude", sourceList=["dataset"])], "No change can pass"),
    ],
)
def test_filters_that_cannot_match_are_warned_of(stack, receiver, resource, rules, warning):
    selection = {"alertType": "Notification", "resources": [resource], "input": {"filters": rules}}
    preview = stack.request("POST", f"{S}/preview", json=selection).json()
    saved = stack.request("POST", S, json=subscription("s", destination(receiver.url), **selection)).json()
    read = stack.get(f"{S}/name/s", fields="warnings")
    assert saved.get("warnings", []) == read.get("warnings", []) == preview["warnings"]
    found = [(each["path"], warning in each["message"]) for each in preview["warnings"]]
    assert (found, preview["matched"] > 0) == (
        ([("input.filters.0", True)], False) if warning else ([], True)
    )
