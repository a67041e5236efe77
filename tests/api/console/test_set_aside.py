from datetime import UTC, datetime, timedelta

import pytest
from bson import ObjectId
from playwright.sync_api import expect

from tests.support.browsing import watched_page
from tests.support.deployment import Deployment
from tests.support.events import run_event
from tests.support.setting_aside import REFUSAL, post, refuse_jobs, settled
from wakeline_api.tokens import issue_token

NAME = "<img src=x onerror=alert(1)>"


@pytest.fixture
def stack(services, tmp_path):
    with Deployment(services, tmp_path, kafka_bootstrap="") as deployment:
        yield deployment.start()


def test_work_set_aside_is_shown_as_text_and_an_admin_can_retry_it(browser, page, stack):
    refuse_jobs(stack, NAME)
    post(stack, run_event(NAME))
    settled(stack)
    with watched_page(browser, stack.url, issue_token(stack.settings, ["read"], 3600, "reader")) as reader:
        reader.goto("/#/overview")
        expect(reader.get_by_role("region", name="Work set aside")).to_contain_text(NAME)
        expect(reader.get_by_role("button", name="Retry")).to_have_count(0)

    page.goto("/#/overview")
    panel = page.get_by_role("region", name="Work set aside")
    expect(panel).to_contain_text(REFUSAL)
    expect(panel.locator("img")).to_have_count(0)
    panel.get_by_role("button", name="Retry all").click()
    expect(page.get_by_text("1 failed again")).to_be_visible()
    refuse_jobs(stack)
    panel.get_by_role("button", name="Retry", exact=True).click()
    expect(page.get_by_text("The work is in the graph")).to_be_visible()
    expect(panel).to_have_count(0)
    expect(page.get_by_text("No failed runs")).to_be_visible()


def test_the_overview_shows_a_fold_that_is_behind_while_runs_wait_for_it(page, stack):
    stack.worker.stop()
    old = ObjectId.from_datetime(datetime.now(UTC) - timedelta(hours=1))
    stack.database.outbox1.insert_one({"_id": old, "body": b""})
    page.route("**/runs?*", lambda route: None)  # never answered
    page.goto("/#/overview")
    expect(page.get_by_text("seconds behind")).to_be_visible()
    expect(page.get_by_role("region", name="Recently failed runs")).to_contain_text("Loading")
