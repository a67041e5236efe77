"""The pages of a dataset, a job, a run and an impact."""

import csv
import re
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.support.drawn_graph import post_events
from tests.support.events import at, dataset, facet, new_run_id, run_event, schema_facet
from tests.support.shared import SHARED

MARKUP = "<img src=x>"
CAPTURED = sorted((SHARED / "captured").glob("*.jsonl"))
SLOW_RUN = new_run_id()


def open_page(page, stack, view, name, **params):
    kind = "job" if view == "jobs" else "dataset"
    asset = stack.get("assets", name=name, type=kind)["assets"][0]["id"]
    page.goto("about:blank")
    page.goto(f"/#/{view}/{asset}?{urlencode(params)}")
    return asset


def part(page, title):
    return page.get_by_role("region", name=title, exact=True)


def faults(page):
    return part(page, "Faults and changes, here or upstream")


@pytest.fixture(scope="module")
def ledger(stack):
    """45 runs a minute apart, of which every ninth fails. Then a slow one changes all, and a reader comes."""

    def event(event_type, seconds, run_id, owner="ann", columns=("id", "note"), word="note", **more):
        owners = facet("Ownership", owners=[{"name": owner}])
        table = dataset("ledger", schema=schema_facet(*columns), ownership=owners)
        sql = {"sql": facet("SQLJob", query=f"select id,\n{word}\nfrom entries")}
        return run_event(
            "post", event_type, run_id=run_id, time=at(seconds), outputs=[table], job_facets=sql, **more
        )

    events = []
    for index in range(45):
        run_id, ending = new_run_id(), "COMPLETE" if index % 9 else "FAIL"
        events += [event("START", 60 * index, run_id), event(ending, 60 * index + 10, run_id)]
    changed = {"owner": "bo", "columns": ("id", MARKUP), "word": "memo"}
    error = {"errorMessage": facet(message=f"No room\n{MARKUP}")}
    events += [
        event("COMPLETE", 2900, new_run_id()),
        event("START", 3000, SLOW_RUN),
        event("COMPLETE", 3500, new_run_id(), **changed),
        event("FAIL", 4000, SLOW_RUN, **changed, run_facets=error),
        run_event("audit", time=at(5000), inputs=["ledger"], outputs=["findings"]),
    ]
    post_events(stack, events)


def test_a_dataset_tells_why_it_failed_and_leads_to_the_run(page, stack):
    asset = open_page(page, stack, "datasets", "finance/revenue.csv")
    expect(page.locator(".page-head .badge")).to_have_text("failed")
    expect(part(page, "Health")).to_contain_text("Freshness needs 4 separate writes")
    expect(page.get_by_role("img", name="Rows written").locator("canvas")).to_be_visible()
    expect(faults(page).get_by_role("listitem").first).to_contain_text("AccessDenied")
    expect(part(page, "Writers").get_by_role("listitem")).to_have_text(re.compile("export_revenue.*FAIL"))
    expect(page.get_by_role("link", name="Watch")).to_have_attribute(
        "href", f"#/subscriptions/new?watch={asset}"
    )
    faults(page).get_by_role("link", name="Its run").first.press("Enter")
    expect(part(page, "Outcome")).to_contain_text("AccessDenied")
    expect(part(page, "Outputs")).to_contain_text("may not have written")
    expect(part(page, "Inputs").get_by_role("listitem").last).to_contain_text("COMPLETE")
    part(page, "Outcome").get_by_role("link", name=re.compile(r"^\d{4}-")).click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Run of marts_daily")
    part(page, "Child runs").get_by_label("State").select_option("FAIL")
    expect(part(page, "Child runs").locator("tbody tr")).to_contain_text(["export_revenue"])


def test_a_dataset_has_its_lateness_tests_tags_and_the_neighbours_of_all_its_names(page, stack):
    open_page(page, stack, "datasets", "clean/shipments")
    expect(part(page, "About")).to_contain_text("clean.shipments")
    expect(part(page, "Readers")).to_contain_text("fct_deliveries")
    expect(part(page, "Writers")).not_to_contain_text("fct_deliveries")
    expect(faults(page).get_by_role("listitem").first).to_contain_text(re.compile("late.*raw/parcel_scans"))
    open_page(page, stack, "datasets", "analytics.stock.reorder_plan")
    expect(part(page, "Health").locator("td .badge")).to_have_text(["failed", "passed"])
    open_page(page, stack, "datasets", "shop.public.customers")
    expect(part(page, "Columns").get_by_role("row").filter(has_text="email")).to_contain_text("pii=true")
    expect(page.get_by_role("link", name="Trace email")).to_have_attribute("href", re.compile("column=email"))
    page.get_by_role("link", name="Impact of email").click()
    expect(part(page, "Certain")).to_contain_text("crm/loyal_customers.csv")


def test_an_impact_sets_the_possible_apart_and_downloads(page, stack):
    open_page(page, stack, "impact", "clean.order_lines")
    expect(part(page, "Certain")).to_contain_text("stg_demand")
    page.get_by_role("combobox", name="Column").select_option("quantity")
    expect(part(page, "Possible")).to_contain_text("stg_demand")
    expect(part(page, "Certain")).not_to_contain_text("stg_demand")
    expect(part(page, "Gaps").get_by_role("link")).to_contain_text(
        ["features.demand", "stg_demand", "stg_demand"]
    )
    expect(part(page, "Owners")).to_contain_text("team:logistics")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    rows = list(csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines()))
    rows.sort(key=lambda row: row["type"])
    for certainty in ("Certain", "Possible"):
        names = [row["name"] for row in rows if row["certainty"] == certainty.lower()]
        expect(part(page, certainty).locator("td:first-child a")).to_have_text(names)
    page.expected_statuses.add(404)
    page.get_by_label("Or type its name").fill("quantty")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("never had a column quantty")


def test_all_runs_of_a_job_are_paged_filtered_and_plotted(page, stack, ledger):
    open_page(page, stack, "jobs", "post")
    runs = part(page, "Runs")
    for shown in ("21–40 of 48", "41–48 of 48"):  # noqa: RUF001
        runs.get_by_role("link", name="Next").press("Enter")
        expect(runs).to_contain_text(shown)
    runs.get_by_label("State").select_option("FAIL")
    expect(runs.locator("td .badge")).to_have_text(["FAIL"] * 6)
    page.reload()
    runs.get_by_label("Last day").fill("2025-03-02")
    expect(runs.locator("td .badge")).to_have_text(["FAIL"] * 6)
    runs.get_by_label("Last day").fill("2025-03-01")
    expect(runs).to_contain_text("No run matches")
    part(page, "Health").get_by_text("As a table").click()
    expect(part(page, "Health").get_by_role("cell", name="Failed or aborted")).to_have_count(6)
    expect(part(page, "Health")).to_contain_text("leaves out 2 runs")
    expect(part(page, "History").locator("mark").first).to_have_text("note")
    expect(part(page, "Writes")).to_contain_text("ledger")


def test_as_of_shows_all_of_that_time_and_what_changed_since(page, stack, ledger):
    open_page(page, stack, "datasets", "ledger")
    expect(part(page, "Columns").locator("code")).to_have_text(["id", MARKUP])
    part(page, "History").get_by_text("Whole schema").last.click()
    expect(part(page, "History").locator("td:first-child")).to_have_text(["id", "note"])

    page.get_by_label("As of (UTC)").fill("2025-03-02T08:51")
    since = part(page, "Changed since then")
    changes = [f"added{MARKUP}", "removednote", "addedbo", "removedann", "addedaudit"]
    expect(since.get_by_role("listitem")).to_have_text(changes)
    expect(part(page, "Columns").locator("code")).to_have_text(["id", "note"])
    expect(part(page, "About")).to_contain_text("ann")
    expect(part(page, "History").get_by_role("listitem")).to_have_count(1)
    expect(page.locator(".page-head .badge")).to_have_text("ok")

    part(page, "Writers").get_by_role("link", name="post").click()
    expect(part(page, "SQL")).to_contain_text("note")
    expect(since.locator("ins")).to_have_text("memo")
    newest = part(page, "Runs").locator("tbody tr").first
    expect(newest).to_contain_text("RUNNING")
    newest.get_by_role("link").click()
    expect(since).to_contain_text("State nowFAIL")
    expect(part(page, "SQL")).to_contain_text("note")
    expect(part(page, "Outcome")).not_to_contain_text("No room")
    page.get_by_role("button", name="Back to now").click()
    expect(part(page, "Outcome").get_by_role("alert")).to_have_text(f"No room {MARKUP}")
    expect(part(page, "SQL")).to_contain_text("memo")

    open_page(page, stack, "impact", "ledger", asOf=at(3060))
    expect(page.get_by_text("Nothing was found downstream")).to_be_visible()
    expect(since.get_by_role("listitem")).to_have_text(["addedaudit", "addedfindings"])
    open_page(page, stack, "datasets", "findings", asOf="2025-03-02")
    expect(page.get_by_text("This dataset was not known yet")).to_be_visible()


def test_a_long_history_is_shown_once_back_to_its_start(page, stack):
    def run(index):
        """The SQL changes every 40 runs, and the schema once. One request compares 500 runs."""
        sql = {"sql": facet("SQLJob", query=f"select {'abcdefghijklmn'[index // 40]} from t")}
        table = dataset("archive", schema=schema_facet("id" if index < 20 else "key"))
        return run_event("keep", time=at(index), outputs=[table], job_facets=sql)

    post_events(stack, [run(index) for index in range(560)])
    open_page(page, stack, "datasets", "archive")
    history = part(page, "History")
    for shown in (10, 12):
        expect(history.get_by_role("listitem")).to_have_count(shown)
        history.get_by_role("button", name="Show older changes").click()
    expect(history.get_by_role("listitem")).to_have_count(15)
    expect(history.get_by_role("listitem").last).to_contain_text("first reported: id")
    expect(history.get_by_role("button")).to_have_count(0)


def test_a_part_that_could_not_load_is_not_shown_as_empty(page, stack):
    page.expected_statuses.add(500)
    page.route("**/graph?*", lambda route: route.fulfill(status=500, json={"message": "It broke."}))
    open_page(page, stack, "datasets", "clean.orders")
    expect(part(page, "Readers")).to_contain_text("This could not be loaded")
    expect(part(page, "Health")).to_contain_text("Last write")
    page.unroute("**/graph?*")
    part(page, "Readers").get_by_role("button", name="Try again").click()
    expect(part(page, "Readers")).to_contain_text("fct_sales")


def test_a_hub_stays_usable_on_a_phone(page, stack):
    readers = [run_event(f"reader_{index}", inputs=["hub"]) for index in range(400)]
    readers[-2]["eventType"] = "FAIL"
    wide = dataset("hub", schema=schema_facet("long_name_" * 12))
    post_events(stack, [run_event("fill_hub", outputs=[wide]), *readers])
    page.set_viewport_size({"width": 390, "height": 800})
    open_page(page, stack, "datasets", "hub")
    expect(part(page, "Writers")).to_contain_text("fill_hub")
    expect(part(page, "Readers")).to_contain_text("12 of 400")
    expect(part(page, "Readers").get_by_role("listitem").first).to_contain_text(
        re.compile("reader_398.*FAIL")
    )
    page.get_by_label("Filter readers").fill("reader_399")
    expect(part(page, "Readers").get_by_role("link")).to_have_text(["reader_399"])
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.get_by_role("link", name="Impact", exact=True).click()
    part(page, "Certain").get_by_role("button", name="Show more").click()
    expect(part(page, "Certain")).to_contain_text("225 of 400")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


@pytest.mark.skipif(not CAPTURED, reason="The captured events are not here.")
def test_the_failures_of_real_producers_are_shown(page, stack):
    for path in CAPTURED:
        batch = b"[%s]" % b",".join(path.read_bytes().splitlines())
        assert stack.request("POST", "/api/v1/lineage/batch", data=batch).ok
    stack.drain()
    open_page(page, stack, "jobs", "reporting_daily")
    step = part(page, "Related jobs").get_by_role("listitem").filter(has_text="load_region")
    step.get_by_role("link", name="FAIL").click()
    expect(part(page, "Outcome")).to_contain_text("division by zero")
    open_page(page, stack, "datasets", "shop.analytics.fct_orders")
    expect(part(page, "Health")).to_contain_text("1 of 2 tests failed")
    expect(part(page, "History").locator("ins")).to_contain_text("where o.dt >=")
    open_page(page, stack, "jobs", "orders_nightly")
    expect(part(page, "Runs").locator("tbody tr").first).to_contain_text("COMPLETE, 1 failed child run")
