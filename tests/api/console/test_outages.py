"""Pages that refresh say when their figures are stale, and recover by themselves."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.deployment import Deployment
from tests.support.events import run_event
from tests.support.proxy import MongoProxy
from tests.support.replaying import broken, id_of, store
from tests.support.waiting import eventually
from wakeline_schemas.ids import parse_event_id

REFRESH_MS = 15_000


@pytest.fixture(scope="module")
def mongo(services):
    with MongoProxy(services.mongo_url) as proxy:
        proxy.connect()
        yield proxy


@pytest.fixture(scope="module")
def stack(services, tmp_path_factory, mongo):
    with Deployment(services, tmp_path_factory.mktemp("outages")) as deployment:
        deployment.start_worker()
        deployment.start_api(mongo_url=mongo.url)
        yield deployment


def test_pages_say_that_mongodb_is_away_and_recover_without_moving_the_focus(page, stack, mongo):
    page.expected_statuses.add(503)
    page.clock.install()
    page.goto("/#/overview")
    tile = page.get_by_role("link", name="Unresolved failures")
    tile.focus()
    [event_id] = store(stack, broken("first"))
    page.clock.fast_forward(REFRESH_MS)
    expect(tile.locator("strong")).to_have_text("1")
    expect(tile).to_be_focused()

    stack.worker.freeze()
    replay = stack.request("POST", f"events/{event_id}/replay").json()
    following, *opened = others = [page.context.new_page() for _ in range(4)]
    following.goto(f"/#/failures/{replay['id']}")
    expect(following.get_by_role("progressbar")).to_be_visible()
    mongo.cut()
    try:
        page.clock.fast_forward(REFRESH_MS)
        for other, view in zip(opened, ("overview", "events", "failures"), strict=True):
            other.goto(f"/#/{view}")
        for other in opened:
            expect(other.get_by_role("alert")).to_contain_text(re.compile("could not be loaded.*MongoDB"))
        for stale in (page, following):
            expect(stale.get_by_text("These figures are stale. MongoDB")).to_be_visible()
    finally:
        mongo.connect()
        stack.worker.thaw()

    for other in opened:
        expect(other.get_by_role("main")).to_contain_text("/job/namespace")
    expect(following.get_by_text("1 failed again")).to_be_visible()
    for each in (page, *others):
        expect(each.get_by_text("keeps trying")).to_have_count(0)
    page.bring_to_front()
    expect(tile).to_be_focused()


def test_the_overview_says_when_the_api_hangs(page, stack):
    page.clock.install()
    page.goto("/#/overview")
    expect(page.get_by_role("link", name="Unresolved failures")).to_be_visible()
    stack.api.freeze()
    try:
        page.clock.run_for(2 * REFRESH_MS)
        expect(page.get_by_role("alert")).to_contain_text("These figures are stale")
    finally:
        stack.api.thaw()
    expect(page.get_by_text("These figures are stale")).to_have_count(0)


def test_the_overview_shows_kafka_lag_and_its_end(page, stack):
    def shown_lag(expected):
        eventually(lambda: stack.get("stats")["lag"]["total"] == expected)
        page.clock.fast_forward(REFRESH_MS)
        expect(page.locator(".tile", has_text="Kafka lag").locator("strong")).to_have_text(str(expected))
        cells = page.get_by_role("region", name="Lag by partition").locator('td[data-label="Lag"]')
        assert sum(map(int, cells.all_inner_texts())) == expected

    page.clock.install()
    page.goto("/#/overview")
    events = [run_event("late") for _ in range(30)]
    with stack.database.client.start_session() as session:
        # The worker's writes wait for a transaction that holds their ids, so it commits no offset.
        session.start_transaction()
        stack.database.events.insert_many(
            [{"_id": parse_event_id(id_of(each))} for each in events], session=session
        )
        stack.produce(events)
        shown_lag(30)
        session.abort_transaction()
    shown_lag(0)
