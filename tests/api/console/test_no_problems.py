"""Problems says "none" only when nothing casts doubt on it. The database starts empty."""

from contextlib import suppress

import pytest
from playwright.sync_api import expect

from tests.support.deployment import Deployment
from tests.support.drawn_graph import post_events
from tests.support.events import run_event
from tests.support.proxy import MongoProxy
from tests.support.waiting import eventually

REFRESH_MS = 15_000


@pytest.fixture(scope="module")
def mongo(services):
    with MongoProxy(services.mongo_url) as proxy:
        proxy.connect()
        yield proxy


@pytest.fixture(scope="module")
def stack(services, tmp_path_factory, mongo):
    with Deployment(services, tmp_path_factory.mktemp("none"), kafka_bootstrap="") as deployment:
        deployment.start_api(mongo_url=mongo.url)
        yield deployment


def test_no_problems_is_said_only_beyond_doubt(page, stack, mongo):
    none = page.get_by_text("No problems")

    def comes_to_say(text):
        def is_said():
            page.clock.fast_forward(REFRESH_MS)
            # A refresh gets time to end, or the clock would run past its timeout.
            with suppress(AssertionError):
                expect(page.get_by_text(text)).to_be_visible(timeout=1_000)
                return True

        eventually(is_said)
        expect(none).to_be_visible(visible=text == "No problems")

    page.expected_statuses.add(503)
    page.clock.install()
    for view in ("catalog", "lineage"):
        page.goto(f"/#/{view}")
        expect(page.locator(f"[data-view={view}]")).to_contain_text("No lineage yet")
    page.goto("/#/problems")
    comes_to_say("No worker is running")
    stack.start_worker()
    comes_to_say("No lineage yet")
    post_events(stack, [run_event("load", outputs=["orders"])])
    comes_to_say("No problems")

    stack.database.health.update_one({"type": "dataset"}, {"$set": {"faulty": True}})
    comes_to_say("1 asset has yet to be checked")
    page.goto("/#/catalog?type=dataset")
    expect(page.locator(".catalog .badge")).to_have_text("unchecked")
    stack.database.health.update_many({}, {"$unset": {"faulty": True}})
    page.goto("/#/problems")
    comes_to_say("No problems")

    mongo.cut()
    try:
        comes_to_say("These figures are stale")
    finally:
        mongo.connect()
    comes_to_say("No problems")

    post_events(stack, [run_event("notify", "FAIL")])
    comes_to_say("some jobs have failed")
    expect(page.get_by_role("region", name="Failed jobs")).to_contain_text("notify")


def test_a_list_of_problems_says_what_it_does_not_cover(page, stack):
    def far_behind(route):
        stats = stack.get("stats")
        route.fulfill(json=stats | {"totals": stats["totals"] | {"pending": 5000}})

    if not stack.get("stats")["workers"]:
        stack.start_worker()
    post_events(stack, [run_event("fill", "FAIL", outputs=["stock"])])
    page.route("**/stats", far_behind)
    page.goto("/#/problems?asOf=2020-01-01")
    expect(page.get_by_role("region", name="Datasets")).to_contain_text("stock")
    expect(page.get_by_text("5,000 events must still be read")).to_be_visible()
    expect(page.get_by_text("These are today's problems")).to_be_visible()
