import re

import pytest
from playwright.sync_api import expect

from tests.support.events import run_event
from wakeline_api.tokens import issue_token

pytestmark = pytest.mark.slow


def token_for(stack, scope, seconds=3600):
    return issue_token(stack.settings, [scope], seconds, f"a {scope} user")


def tab_to(page, target):
    expect(target).to_be_visible()
    for _ in range(40):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    pytest.fail(f"The Tab key does not reach {target}")


def test_the_page_needs_no_token_and_allows_only_its_own_files(stack):
    response = stack.request("GET", "/", token=None)
    policy = dict(part.split(maxsplit=1) for part in response.headers["Content-Security-Policy"].split(";"))
    assert response.status_code == 200
    assert policy["default-src"] == "'none'"
    assert policy["script-src"] == policy["style-src"] == policy["connect-src"] == "'self'"
    assert stack.request("GET", "/console/nothing.js", token=None).status_code == 404


def test_a_link_signs_in_and_its_token_leaves_the_address(visitor, stack):
    visitor.goto(f"/#token={stack.token}")
    expect(visitor.get_by_role("link", name="Unresolved failures")).to_contain_text("3")
    assert visitor.url == f"{stack.url}/#/overview"
    visitor.reload()
    visitor.get_by_role("button", name="Sign out").click()
    visitor.reload()
    expect(visitor.get_by_label("Token")).to_be_visible()


def test_a_shared_address_survives_refused_tokens_and_signing_in(visitor, stack):
    visitor.expected_statuses |= {401, 403}
    visitor.goto("/#/events?status=failed")
    for token, answer in (
        ("“quoted”", "not a token"),
        (token_for(stack, "admin", -60), "expired"),
        (token_for(stack, "write"), "scope read"),
        (stack.token, "1–3 of 3"),  # noqa: RUF001
    ):
        visitor.get_by_label("Token").fill(token)
        visitor.keyboard.press("Enter")
        expect(visitor.get_by_role("main")).to_contain_text(answer)


def test_a_token_that_expires_in_use_leads_to_the_sign_in(page, stack):
    page.expected_statuses.add(401)
    page.goto("/")
    expect(page.get_by_role("heading", name="Overview")).to_be_visible()
    expired = {"Authorization": f"Bearer {token_for(stack, 'admin', -60)}"}
    page.route("**/api/**", lambda route: route.continue_(headers=expired))
    page.get_by_role("link", name="All failures").click()
    expect(page.get_by_role("alert")).to_have_text("The token has expired.")
    expect(page.get_by_label("Token")).to_be_focused()


def test_a_reader_is_offered_no_action(visitor, stack):
    actions = visitor.locator("main :is(a, button)").filter(has_text=re.compile("fix|replay|dismiss", re.I))
    visitor.goto(f"/#token={token_for(stack, 'read')}")
    visitor.get_by_role("link", name="All failures").click()
    expect(visitor.get_by_role("region", name="By cause")).to_be_visible()
    assert actions.count() == 0
    visitor.get_by_role("link", name="/job/namespace").click()
    expect(visitor.get_by_text("need a token with the scope admin")).to_be_visible()
    assert actions.count() == 0
    visitor.goto(f"/#/failures/{stack.get('events', status='failed')['events'][0]['id']}")
    expect(visitor.get_by_role("button", name="Download")).to_be_visible()
    assert actions.count() == 0


def test_events_are_filtered_paged_and_opened_by_keyboard(page, stack):
    starts = stack.get("events", eventType="START", limit=10, offset=10)
    second_page = starts["events"]
    page.goto("/#/events?limit=10")
    tab_to(page, page.get_by_label("Event type"))
    page.keyboard.type("START")
    tab_to(page, page.get_by_label("Job name", exact=True))
    page.keyboard.press("Enter")
    expect(page).to_have_url(re.compile(r"#/events\?eventType=START&limit=10$"))
    expect(page.get_by_role("navigation", name="Pages")).to_contain_text(f"of {starts['total']}")
    expect(page.get_by_label("Job name", exact=True)).to_be_focused()
    tab_to(page, page.get_by_role("link", name="Next"))
    page.keyboard.press("Enter")
    expect(page.locator(f'a[href="#/events/{second_page[-1]["id"]}"]')).to_be_visible()
    expect(page.get_by_role("link", name="Next")).to_be_focused()
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{stack.url}/#/events/{second_page[-1]['id']}")
    tab_to(page, page.locator("summary").filter(has_text="run:"))
    page.keyboard.press("Enter")
    expect(page.locator(".tree")).to_contain_text(second_page[-1]["runId"])


def test_a_bar_of_the_chart_leads_to_the_events_that_it_counts(page):
    page.goto("/#/overview?hours=168")
    bar = page.get_by_role("link", name=re.compile(r":00: \d+ processed$")).first
    count = bar.get_attribute("aria-label").split()[2]
    bar.click()
    expect(page.get_by_role("navigation", name="Pages")).to_contain_text(re.compile(rf"of {count}\D"))


def test_an_event_marks_its_warnings_and_links_to_its_assets(page, stack):
    event = run_event(run_id="not-a-uuid", outputs=["ledger"])
    posted = stack.request("POST", "/api/v1/lineage", json=event).json()
    stack.drain()
    [warning] = stack.get(f"events/{posted['id']}")["warnings"]
    [asset] = stack.get("assets", name="ledger")["assets"]
    page.goto(f"/#/events/{posted['id']}")
    expect(page.locator('[data-path="/run/runId"]')).to_contain_text(warning["message"])
    expect(page.get_by_role("link", name="ledger")).to_have_attribute("href", f"#/datasets/{asset['id']}")
    page.get_by_role("link", name="Its run").click()
    expect(page.get_by_role("region", name="Outputs")).to_contain_text("ledger")


def test_empty_and_error_states_say_what_to_do(page):
    page.expected_statuses |= {400, 404}
    for address, advice in (
        ("events?jobName=nobody", "clear the filters"),
        ("events?offset=100000", "Go to the first page"),
        ("events?from=yesterday", "Correct the filter"),
        ("events/evt-0", "Check the link"),
        ("nowhere", "Go to the first page"),
    ):
        page.goto(f"/#/{address}")
        expect(page.get_by_role("main")).to_contain_text(advice)
