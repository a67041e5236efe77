"""The console must not mislead an operator who mends failures."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.api.console.test_failures import button
from tests.support.browsing import watched_page
from tests.support.deployment import Deployment
from tests.support.events import run_event
from tests.support.replaying import ADD_NAMESPACE, broken, store
from wakeline_api.tokens import issue_token

RIGHT = json.dumps(ADD_NAMESPACE)


@pytest.fixture(scope="module")
def stack(services, tmp_path_factory):
    with Deployment(services, tmp_path_factory.mktemp("operating"), kafka_bootstrap="") as deployment:
        yield deployment.start()


def replay_all(page, count):
    button(page, "Replay all").click()
    button(page.get_by_role("dialog", name=f"Replay {count} events?"), "Replay").click()


def test_a_cause_without_a_producer_or_a_path_opens_just_its_own_events(page, stack):
    store(stack, *(broken("unnamed") | {"producer": None} for _ in range(2)), broken("named"), b"not JSON")
    page.goto("/#/failures")
    page.get_by_role("link", name="The message").click()
    expect(page.get_by_role("region", name="Applies to")).to_contain_text("PathNoneProducerNone")
    page.go_back()
    page.locator('a[href*="hasProducer=false"]', has_text="is required").click()
    listed, cause = page.get_by_role("link", name="List 2 events"), page.url
    listed.click()
    button(page, "Apply").click()
    expect(page.get_by_role("navigation", name="Pages")).to_contain_text("of 2")
    expect(page).to_have_url(re.compile("hasProducer=false"))
    page.goto(cause)
    page.get_by_role("textbox", name="Patch").fill(RIGHT)
    replay_all(page, 2)
    expect(page.get_by_text("2 events processed")).to_be_visible()
    assert stack.get("events", jobName="named", resolved="false")["total"] == 1


def test_a_mistyped_patch_leaves_20_failures_and_the_right_one_gives_20_events(page, stack):
    store(stack, *(broken("typo", producer="urn:typo") for _ in range(20)))
    page.goto("/#/failures")
    page.get_by_role("row").filter(has_text="urn:typo").get_by_role("link", name="is required").click()
    editor = page.get_by_role("textbox", name="Patch")
    editor.fill(RIGHT.replace("namespace", "namespce"))
    replay_all(page, 20)
    expect(page.get_by_text("20 failed again")).to_be_visible()
    editor.fill(RIGHT)
    replay_all(page, 20)
    expect(page.get_by_text("No unresolved failures here")).to_be_visible()
    assert stack.get("events", producer="urn:typo", status="processed")["total"] == 20


def test_a_dry_runs_result_goes_when_its_input_changes(page, stack):
    [event_id] = store(stack, broken("tried"))
    page.goto(f"/#/failures/{event_id}")
    outcome, editor = page.get_by_role("region", name="Outcome"), page.get_by_role("textbox", name="Patch")
    for change in (lambda: editor.press("Space"), button(page, "As it is").click):
        button(page, "Patch").click()
        editor.fill(RIGHT)
        button(page, "Dry run").click()
        expect(outcome).to_contain_text("1 event would be processed")
        change()
        expect(outcome).to_contain_text("Nothing tried yet")

    # Nor may the answer for the earlier text appear after the change.
    held = []
    page.route("**/replay", lambda route: held.append(route))
    button(page, "Patch").click()
    with page.expect_request("**/replay"):
        button(page, "Dry run").click()
    editor.fill("[]")
    held[0].continue_()
    expect(button(page, "Dry run")).to_be_enabled()
    expect(outcome).to_contain_text("Nothing tried yet")


def test_a_refusal_names_the_field_and_the_reason(page, stack):
    page.expected_statuses.add(400)
    [event_id] = store(stack, broken("refused"))
    patch = [{"op": "set", "path": "/a"}]
    [problem, *_] = stack.request("POST", f"events/{event_id}/replay", json={"patch": patch}).json()[
        "validationErrors"
    ]
    page.goto(f"/#/failures/{event_id}")
    button(page, "Patch").click()
    page.get_by_role("textbox", name="Patch").fill(json.dumps(patch))
    button(page, "Dry run").click()
    expect(page.get_by_role("region", name="Outcome")).to_contain_text(f"patch.0.op: {problem['message']}")

    [problem] = stack.request("GET", "events?from=soon").json()["validationErrors"]
    page.goto("/#/events?from=soon")
    expect(page.get_by_role("alert")).to_contain_text(f"from: {problem['message']}")
    expect(page.locator("#filter-from[aria-invalid] + .field-error")).to_have_text(problem["message"])
    page.get_by_role("textbox", name="From (UTC)", exact=True).fill("2020-01-01")
    expect(page.locator(".field-error")).to_have_count(0)
    page.goto("/#/overview?hours=many")
    expect(page.get_by_role("main")).to_contain_text("hours: must be")


def test_an_edit_survives_leaving_reloading_and_an_expired_token(page, stack):
    page.expected_statuses.add(401)
    first, second = store(stack, broken("drafted"), broken("another"))
    page.goto(f"/#/failures/{first}")
    editor = page.get_by_role("textbox", name="Payload")
    edited = editor.input_value().replace('"job": {', '"job": {"namespace": "kept",')
    editor.fill(edited)
    page.goto(f"/#/failures/{second}")
    expect(editor).to_have_value(re.compile("another"))
    page.go_back()
    expect(editor).to_have_value(edited)
    page.reload()
    expect(editor).to_have_value(edited)

    expired = {"Authorization": f"Bearer {issue_token(stack.settings, ['admin'], -60, 'tests')}"}
    page.route("**/replay", lambda route: route.continue_(headers=expired), times=1)
    button(page, "Replay").click()
    page.get_by_label("Token").fill(stack.token)
    page.keyboard.press("Enter")
    expect(editor).to_have_value(edited)
    button(page, "Replay").click()
    expect(page.get_by_text("Resolved by")).to_be_visible()
    assert page.evaluate("Object.keys(localStorage)") == ["wakeline.token"]

    editor.fill("x")
    button(page, "Discard edit").click()
    expect(editor).to_have_value(re.compile("drafted"))
    editor.fill("private")
    button(page, "Sign out").click()
    button(page.get_by_role("dialog"), "Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()
    assert page.evaluate("localStorage.length") == 0


def test_a_run_is_found_with_spaces_around_its_id_or_by_the_characters_shown(page, stack):
    event = run_event("sought")
    run_id = event["run"]["runId"]
    store(stack, event, run_event("padded", run_id=f" {run_id[:8]} "))
    rows = page.locator("tbody tr")
    page.goto("/#/events?jobName=%20sought%20&from=%202000-01-01")
    shown = rows.get_by_title(run_id).inner_text()
    for typed, job in (
        (f" {run_id} ", "sought"),
        (f" {run_id[:8]} ", "padded"),
        (shown, "sought"),
        (f"{run_id[-8:]} ", "sought"),
    ):
        page.goto("/#/events?runId=none")
        expect(page.get_by_text("No event matches")).to_be_visible()
        page.get_by_label("Run id").fill(typed)
        page.keyboard.press("Enter")
        expect(rows).to_have_text([re.compile(job)])


def test_a_replay_is_cancelled_from_its_page(page, stack):
    store(stack, *(broken("stopped", producer="urn:stopped") for _ in range(3)))
    page.goto("/#/failures/cause?producer=urn:stopped")
    stack.worker.freeze()
    try:
        replay_all(page, 3)
        button(page, "Cancel replay").click()
        expect(page.get_by_text("Cancelled by tests. No event was processed.")).to_be_visible()
    finally:
        stack.worker.thaw()
    expect(button(page, "Cancel replay")).to_have_count(0)
    page.goto("/#/failures")
    expect(page.get_by_role("region", name="Latest replays").locator("tbody tr").first).to_contain_text(
        "cancelled"
    )


def test_a_phone_shows_all_of_the_navigation_and_long_text(browser, stack):
    long_name = "customer_lifetime_value_" * 8
    fields = [{"name": "delivery_address", "type": f"struct<{'line:string,' * 20}>"}]
    table = {"namespace": "db", "name": "wide", "facets": {"schema": {"fields": fields}}}
    event = run_event(long_name, "FAIL", outputs=[table])
    event["run"]["facets"] = {"errorMessage": {"message": f"first\nsecond\n  at {long_name}"}}
    failed_run, failure = store(stack, event, broken(long_name, producer=f"urn:{long_name}"))
    with watched_page(browser, stack.url, stack.token, viewport={"width": 360, "height": 800}) as page:
        for address, last in (
            ("overview", "Top failure causes"),
            ("events", "Events"),
            ("failures", "By cause"),
            (f"failures/{failure}", "Outcome"),
            (f"events/{failed_run}", "The run's error"),
        ):
            page.goto(f"/#/{address}")
            expect(page.get_by_role("region", name=last, exact=True)).to_be_visible()
            expect(page.locator(".loading:visible")).to_have_count(0)
            assert page.evaluate("document.documentElement.scrollWidth") <= 360, address
            assert page.locator(".table-wrap").evaluate_all(
                "all => all.every(t => t.scrollWidth <= t.clientWidth)"
            ), address
        assert "first\nsecond\n  at" in page.get_by_role("region", name="The run's error").inner_text()
        links = page.get_by_role("navigation", name="Views").get_by_role("link").all()
        assert len(links) >= 6
        for link in links:
            expect(link).to_be_in_viewport(ratio=1)

        page.goto(f"/#/lineage?asset={stack.get('assets', name='wide')['assets'][0]['id']}")
        assert "first\nsecond\n  at" in page.locator(".notice", has_text="second").first.inner_text()
        name = page.get_by_text("delivery_address", exact=True).first
        assert name.bounding_box()["height"] < 30, "it is not on one line"
