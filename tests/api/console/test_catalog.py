"""The catalog, the search box and Problems, also for a token that can only browse."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.drawn_graph import post_events
from tests.support.events import dataset, facet, run_event
from tests.support.shared import SHARED
from wakeline_api.tokens import issue_token

pytestmark = pytest.mark.slow

MARKUP = "<img src=x>"
CAPTURED = sorted((SHARED / "captured").glob("*.jsonl"))


def names(page):
    return page.locator(".catalog td.named a")


def row(page, name):
    return page.get_by_role("row").filter(has=page.get_by_role("link", name=name, exact=True))


def problems(page):
    return page.get_by_role("region", name="Datasets").get_by_role("listitem")


def filter_by(page, label, text):
    field = page.get_by_role("form", name="Filters").get_by_label(label)
    field.fill(text)
    field.press("Enter")


def test_the_catalog_pages_through_every_asset(page, stack):
    everything = [asset["name"] for asset in stack.all("assets")]
    page.goto("/#/catalog")
    expect(names(page)).to_have_text(everything[:50])
    expect(row(page, "marts_daily.export_revenue")).to_contain_text(
        re.compile("job.*failed.*team:finance-data")
    )
    page.get_by_role("link", name="Next").press("Enter")
    expect(names(page)).to_have_text(everything[50:100])
    expect(row(page, "finance/revenue.csv").get_by_role("img", name="Dataset")).to_be_visible()
    page.goto("/#/catalog?offset=9000")
    page.get_by_role("link", name="Go to the first page").click()
    expect(names(page)).to_have_count(50)


def test_filters_combine_keep_the_focus_and_live_in_the_address(page):
    page.goto("/#/catalog?offset=50")
    page.get_by_label("Health").select_option("Failed")
    page.get_by_label("Type").select_option("Datasets")
    page.get_by_label("Owner").focus()
    expect(page.locator('#owner-offers [value="team:finance-data"]')).to_be_attached()
    page.keyboard.type("team:finance-data ")
    page.keyboard.press("Tab")
    expect(names(page)).to_have_text(["finance/revenue.csv"])
    expect(page.get_by_label("Tag")).to_be_focused()
    page.reload()
    expect(names(page)).to_have_text(["finance/revenue.csv"])
    filter_by(page, "Namespace", "s3://nowhere")
    expect(page.get_by_text("Nothing matches these filters")).to_be_visible()
    page.get_by_role("link", name="Clear").click()
    expect(names(page)).to_have_count(50)
    filter_by(page, "Namespace", "postgres://shop-db.fernway.example:5432")
    expect(row(page, "shop.public.orders")).to_contain_text("unknown")
    row(page, "shop.public.customers").get_by_role("link", name="pii=true").click()
    expect(names(page)).to_have_text(["shop.public.customers"])


def test_a_bad_filter_in_a_link_is_explained_and_can_be_undone(page):
    page.expected_statuses.add(400)
    page.goto("/#/catalog?health=green")
    expect(page.get_by_role("alert")).to_contain_text("health")
    page.get_by_label("Health").select_option("Late")
    expect(row(page, "raw/parcel_scans")).to_contain_text("late")


def test_problems_are_filtered_and_lead_to_the_run(page, stack):
    page.goto("/#/problems")
    expect(problems(page)).to_contain_text([each["message"] for each in stack.get("problems")["problems"]])
    expect(page.get_by_role("region", name="Failed jobs")).to_contain_text("marts_daily.export_revenue")
    page.get_by_label("Kind").select_option("Late tables")
    expect(problems(page).first).to_contain_text("is late")
    filter_by(page, "Owner", "team:finance-data")
    expect(page.get_by_text("No problems match these filters")).to_be_visible()
    filter_by(page, "Owner", "finance")
    expect(page.get_by_text("Nothing has the owner finance")).to_be_visible()
    expect(page.get_by_text("No problems")).to_have_count(0)
    page.get_by_role("link", name="Clear").click()
    problems(page).get_by_role("link", name="team:finance-data").click()
    expect(problems(page)).to_have_count(1)
    page.get_by_role("link", name="Its run").click()
    expect(page.get_by_role("region", name="Outcome")).to_contain_text("AccessDenied")


def test_a_token_that_only_browses_starts_at_problems_and_is_refused_nothing(visitor, stack):
    """The page fails its test on any 403."""
    main, views = visitor.get_by_role("main"), visitor.get_by_role("navigation", name="Views")

    def shows(heading):
        expect(main.get_by_role("heading", level=1)).to_contain_text(heading)
        expect(main.locator(".loading")).to_have_count(0)
        expect(main.locator(".state.error")).to_have_count(0)

    visitor.goto(f"/#token={issue_token(stack.settings, ['browse'], 3600, 'ann')}")
    main.get_by_role("link", name="finance/revenue.csv").click()
    shows("finance/revenue.csv")
    expect(main.get_by_role("link", name="Watch")).to_have_count(0)
    visitor.go_back()
    assert visitor.url == f"{stack.url}/#/problems"
    main.get_by_role("link", name="Its run").first.click()
    shows("export_revenue")
    for view in ("Catalog", "Lineage", "Overview", "Events", "Failures", "Subscriptions", "API"):
        views.get_by_role("link", name=view).click()
        shows(view)
    for status in ("processed", "failed"):
        for event in stack.get("events", status=status, limit=3)["events"]:
            visitor.goto(f"/#/failures/{event['id']}")
            expect(main).to_contain_text(
                re.compile(f"{event['id']}.*needs a token with the scope read", re.S)
            )
            expect(main.get_by_role("button", name="Download")).to_have_count(0)


def test_orders_is_found_among_400_longer_names(page, stack):
    longer = [f"a_orders_{number}" for number in range(400)]
    post_events(stack, [run_event("orders", outputs=[*longer, "orders"])])
    page.goto("/#/catalog")
    search, options = page.get_by_label("Search assets"), page.get_by_role("listbox").get_by_role("option")
    search.fill("orders")
    expect(options.nth(0)).to_have_accessible_name(re.compile("^Dataset orders "))
    expect(options.nth(1)).to_have_accessible_name(re.compile("^Job orders "))
    search.press("ArrowUp")
    search.press("Enter")
    expect(row(page, "a_orders_1")).to_contain_text("ok")
    page.get_by_role("link", name="Next").click()
    expect(page.get_by_role("navigation", name="Pages")).to_contain_text(re.compile(r"51.100 of 4\d\d"))
    search.fill("email")
    expect(options.first).to_contain_text("column email")
    search.fill("orders")
    expect(options.first).to_have_accessible_name(re.compile("^Dataset orders "))
    search.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("orders")
    assert "#/datasets/" in page.url


def test_long_text_with_markup_stays_text_and_fits_a_phone(page, stack):
    text = MARKUP + "&x=#" + "w" * 120
    labels = {"ownership": facet(owners=[{"name": text}]), "tags": facet(tags=[{"key": text, "value": "v"}])}
    post_events(stack, [run_event(text, "FAIL", outputs=[dataset(text, text, **labels)])])
    page.set_viewport_size({"width": 390, "height": 800})

    def is_plain():
        expect(page.locator("main img")).to_have_count(0)
        scrollbar = page.evaluate("innerWidth - document.documentElement.clientWidth")  # Firefox draws one
        assert page.evaluate("document.documentElement.scrollWidth") + scrollbar == 390

    page.goto("/#/problems")
    problems(page).locator(".label-link", has_text=MARKUP).click()
    expect(problems(page)).to_have_count(1)
    is_plain()
    page.goto("/#/catalog")
    filter_by(page, "Tag", text)
    expect(names(page)).to_have_text([text])
    page.get_by_label("Search assets").fill(MARKUP)
    expect(page.get_by_role("listbox").get_by_role("option")).to_contain_text([text, text])
    is_plain()


@pytest.mark.skipif(not CAPTURED, reason="The captured events are not here.")
def test_the_failures_of_real_producers_are_listed(page, stack):
    for path in CAPTURED:
        batch = b"[%s]" % b",".join(path.read_bytes().splitlines())
        assert stack.request("POST", "/api/v1/lineage/batch", data=batch).ok
    stack.drain()
    page.goto("/#/problems?kind=failedTest")
    expect(problems(page).filter(has_text="shop.analytics.fct_orders")).to_contain_text("failed test")
    page.goto("/#/catalog?type=job&health=failed")
    for job in ("reporting_daily", "orders_nightly"):
        expect(row(page, job)).to_contain_text("failed")
