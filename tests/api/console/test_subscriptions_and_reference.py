from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.support.browsing import watched_page
from tests.support.drawn_graph import post_events
from tests.support.events import run_event
from tests.support.subscriber import Subscriber
from tests.support.waiting import eventually
from wakeline_api.tokens import issue_token
from wakeline_tools.stack.ports import LOOPBACK

MARKUP = "<img src=x>"
SUBSCRIPTIONS = "/api/v1/events/subscriptions"


@pytest.fixture(scope="module")
def stack_settings():
    return {"webhook_allow": LOOPBACK}


def test_a_subscription_is_tested_created_and_then_delivers(page, stack):
    page.expected_statuses.add(400)
    with Subscriber(500) as receiver:
        page.goto("/#/subscriptions")
        page.get_by_role("link", name="New subscription").click()
        page.get_by_label("Name", exact=True).fill("a::b")
        page.get_by_label("About").select_option("Jobs")
        page.get_by_label("Filter to add").select_option("GetPipelineStatusUpdates")
        page.get_by_role("button", name="Add filter").click()
        page.keyboard.press("Space")
        page.get_by_label("Endpoint").fill(receiver.url)
        page.get_by_label("Signing secret").fill("change-me")
        page.get_by_role("button", name="Send a test").click()
        expect(page.get_by_role("alert")).to_contain_text("500")
        receiver.answer = 200
        page.get_by_role("button", name="Send a test").click()
        expect(page.get_by_text("The test message arrived")).to_be_visible()

        page.get_by_role("button", name="Create subscription").click()
        expect(page.get_by_role("alert")).to_contain_text("name")
        name = page.get_by_role("textbox", name="Name", exact=True)
        expect(name).to_have_attribute("aria-invalid", "true")
        name.fill("failed-runs")
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", level=1)).to_have_text("failed-runs")
        expect(page.get_by_role("region", name="Filters")).to_contain_text("FAIL")

        now = datetime.now(UTC).isoformat()  # A run that ended long ago is not announced.
        post_events(stack, [run_event("healthy", time=now), run_event("broken", "FAIL", time=now)])
        delivery = receiver.wait_for(3)
        assert "broken" in delivery.json["entityFullyQualifiedName"]
        assert delivery.headers["X-OM-Signature"]


def test_a_reader_sees_lag_and_failed_deliveries_as_text_and_is_offered_no_change(browser, stack):
    token = issue_token(stack.settings, ["read"], 3600, "reader")
    with Subscriber(500) as receiver, watched_page(browser, stack.url, token) as page:
        destination = {"category": "External", "type": "Webhook", "config": {"endpoint": receiver.url}}
        body = {"name": MARKUP, "description": MARKUP, "alertType": "Notification", "resources": ["table"]}
        created = stack.request(
            "POST", SUBSCRIPTIONS, json=body | {"retries": 0, "destinations": [destination]}
        )
        post_events(stack, [run_event(outputs=[f"table{MARKUP}"])])
        eventually(lambda: stack.get(f"{SUBSCRIPTIONS}/id/{created.json()['id']}/failedEvents"))

        page.goto("/#/subscriptions")
        expect(page.get_by_role("row").filter(has_text=MARKUP)).to_contain_text("retry limit reached")
        expect(page.get_by_role("link", name="New subscription")).to_have_count(0)
        expect(page.locator("main img")).to_have_count(0)
        page.get_by_role("link", name=MARKUP).click()
        expect(page.get_by_text("1 event waiting")).to_be_visible()
        expect(page.get_by_role("region", name="Failed deliveries")).to_contain_text(f"table{MARKUP}")
        expect(page.locator("main img")).to_have_count(0)
        page.goto("/#/subscriptions/new")
        expect(page.get_by_text("This needs an admin token")).to_be_visible()


def test_the_reference_shows_every_operation_and_links_to_each(page, stack):
    count = sum(map(len, stack.get("/openapi.json")["paths"].values()))
    page.goto("/#/reference")
    expect(page.locator(".operation")).to_have_count(count)
    page.locator(".operation").evaluate_all("(all) => all.forEach((each) => each.open = true)")
    expect(page.locator(".operation h3", has_text="Replies")).to_have_count(count)

    page.get_by_label("Filter routes").fill("openlineage/graph")
    page.locator(".operation > summary").press("Enter")
    page.reload()
    expect(page.get_by_role("cell", name="maxNodes", exact=True)).to_be_visible()
    page.get_by_text("list of GraphNode").click()
    expect(page.get_by_text("tracedColumns", exact=True)).to_be_visible()
