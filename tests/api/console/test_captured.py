"""A data user's and an operator's questions, on the events of real producers."""

import csv
import json
import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.support.browsing import watched_page
from tests.support.deployment import Deployment
from tests.support.drawn_graph import open_graph, post_events
from tests.support.shared import SHARED
from tests.support.subscriber import Subscriber
from tests.support.waiting import eventually
from wakeline_api.tokens import issue_token
from wakeline_tools.stack.ports import LOOPBACK

CAPTURED = sorted((SHARED / "captured").glob("*.jsonl"))
EXPORT = "shop.reporting.finance_export"

pytestmark = pytest.mark.skipif(not CAPTURED, reason="The captured events are not here.")


def events_in(*paths):
    return [json.loads(line) for path in paths for line in path.read_bytes().splitlines()]


@pytest.fixture(scope="module")
def stack(services, tmp_path_factory):
    """All but the last file, in which an Airflow task fails. The runs are old, and must be announced."""
    settings = {"kafka_bootstrap": "", "webhook_allow": LOOPBACK, "announce_max_age_hours": 500_000}
    with Deployment(services, tmp_path_factory.mktemp("captured"), **settings) as deployment:
        deployment.start()
        post_events(deployment, events_in(*CAPTURED[:-1]))
        yield deployment


@pytest.fixture
def user(browser, stack):
    """One who can only browse, after the task has failed."""
    post_events(stack, events_in(CAPTURED[-1]))
    with watched_page(browser, stack.url, issue_token(stack.settings, ["browse"], 3600, "ann")) as page:
        yield page


def open_page(page, stack, view, name, **params):
    page.goto(f"/#/{view}/{stack.get('assets', name=name)['assets'][0]['id']}?{urlencode(params)}")
    expect(page.get_by_role("heading", level=1)).to_contain_text(name)


def part(page, title):
    return page.get_by_role("region", name=title, exact=True)


def test_watching_a_report_tells_of_the_task_that_fails_before_it(page, stack):
    with Subscriber() as receiver:
        open_page(page, stack, "datasets", EXPORT)
        page.get_by_role("link", name="Watch").click()
        preview = part(page, "What it would have sent")
        expect(preview.get_by_role("row").filter(has_text="failed run").first).to_be_visible()
        expect(preview).to_contain_text("Runs that ended long before they were reported are not in the log")
        page.get_by_label("Endpoint").fill(receiver.url)
        page.get_by_role("button", name="Create subscription").click()
        expect(part(page, "Sent")).to_contain_text("Nothing to list")

        post_events(stack, events_in(CAPTURED[-1]))
        sent = f"/api/v1/events/subscriptions/name/watch {EXPORT}/listSuccessfullySentChangeEvents"
        eventually(lambda: "load_region" in json.dumps(stack.get(sent)))
        assert any("load_region" in each.json["entityFullyQualifiedName"] for each in receiver.requests)
        page.get_by_role("button", name="Refresh").click()
        expect(part(page, "Sent").get_by_role("row").filter(has_text="load_region")).to_contain_text(
            "failed run"
        )
        expect(part(page, "Sent")).not_to_contain_text("successful run")


def test_a_report_whose_task_never_ran_is_not_plainly_ok(user):
    user.goto("/")
    part(user, "Datasets").get_by_role("link", name=EXPORT).click()
    expect(user.locator(".page-head .badge")).to_have_text(["ok", "fault upstream"])
    expect(part(user, "Health")).to_contain_text("did not run, because reporting_daily.load_region failed")


def test_an_impact_goes_on_beyond_the_model_that_selects_all(user, stack):
    open_page(user, stack, "impact", "shop.lake.orders_enriched", column="amount")
    reached = [f"shop.analytics.{name}" for name in ("stg_orders", "fct_orders", "dim_customers")] + [EXPORT]
    for name in reached:
        expect(part(user, "Possible").get_by_role("link", name=name, exact=True)).to_be_visible()
    expect(part(user, "Gaps")).to_contain_text("model.shop.stg_orders")
    expect(part(user, "Owners")).to_contain_text("bi-team")
    with user.expect_download() as saving:
        user.get_by_role("button", name="Download CSV").click()
    with saving.value.path().open() as saved:
        certainties = {row["name"]: row["certainty"] for row in csv.DictReader(saved)}
    assert {certainties[name] for name in reached} == {"possible"}


def test_a_table_was_sound_before_its_test_failed(user, stack):
    before = events_in(CAPTURED[2])[0]["eventTime"]
    open_page(user, stack, "datasets", "shop.analytics.fct_orders", asOf=before)
    expect(part(user, "Health")).to_contain_text("0 of 2 tests failed")
    expect(part(user, "Changed since then")).to_contain_text("model.shop.fct_orders")
    user.get_by_role("button", name="Back to now").click()
    expect(part(user, "Health")).to_contain_text("1 of 2 tests failed")

    user.get_by_label("As of").press_sequentially("01022020")
    user.keyboard.press("Enter")
    expect(user.get_by_text("Not applied: give a date and a time")).to_be_visible()


def test_a_failed_run_is_reached_from_the_overview_and_by_its_id(user, stack):
    user.goto("/#/overview")
    link = (
        part(user, "Recently failed runs").get_by_role("row").filter(has_text="load_region").locator("code")
    )
    shown = link.inner_text()
    link.click()
    expect(part(user, "Outcome")).to_contain_text("division by zero")
    user.goto("/#/catalog")
    user.get_by_label("Search assets").fill(f"{shown} ")
    user.get_by_role("option", name="Events of the run").click()
    expect(user.locator("tbody tr")).to_have_text(
        [re.compile(f"{state}.*load_region") for state in ("FAIL", "START")]
    )


def test_a_failed_step_is_first_and_no_filter_hides_it_in_silence(user, stack):
    open_page(user, stack, "jobs", "orders_nightly", state="FAIL")
    first = part(user, "Related jobs").get_by_role("listitem").first
    expect(first).to_contain_text(re.compile("features_customer_scores.*FAIL"))
    expect(part(user, "Runs")).to_contain_text("even if a run below it failed")


def test_a_mistyped_column_does_not_pass_for_one_of_the_table(user, stack):
    open_graph(user, stack, "shop.raw.customers", column="emial")
    expect(user.get_by_role("button", name="Trace emial")).to_contain_text("not in its schema")
