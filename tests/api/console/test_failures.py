import json
import re

from playwright.sync_api import expect

from tests.support.events import encode, run_event
from wakeline_api.tokens import issue_token

EXACT_NUMBERS = b"[9007199254740993,1.10,123456789012345678901234567890]"


def post(stack, *messages):
    ids = [stack.request("POST", "/api/v1/lineage", data=message).json()["id"] for message in messages]
    stack.drain()
    return ids


def without_namespace(job, **extra):
    event = run_event(job, producer=f"urn:{job}", **extra)
    del event["job"]["namespace"]
    return encode(event)


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def test_a_broken_sample_event_is_found_fixed_replayed_and_seen_processed(page, stack):
    page.goto("/")
    page.get_by_role("link", name="/job/namespace is required").click()
    page.get_by_role("region", name="Unresolved events").locator("tbody a").first.click()
    expect(page.locator('[data-path="/job/namespace"]')).to_contain_text("is required")
    original = page.url.rpartition("/")[2]

    page.get_by_role("link", name="Fix and replay").click()
    button(page, "Dry run").click()
    expect(page.get_by_text("0 events would be processed")).to_be_visible()
    editor = page.get_by_label("Payload")
    event = json.loads(editor.input_value())
    event["job"]["namespace"] = "by-hand"
    editor.fill(json.dumps(event))
    button(page, "Dry run").click()
    expect(page.get_by_text("1 event would be processed")).to_be_visible()
    assert stack.get("events", jobNamespace="by-hand")["total"] == 0

    button(page, "Replay").click()
    expect(page.get_by_text("Resolved by")).to_be_visible()
    page.get_by_role("link", name="Open the corrected event").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("processed")
    [corrected] = stack.get("events", jobNamespace="by-hand")["events"]
    assert (corrected["status"], corrected["replayOf"]) == ("processed", original)
    page.get_by_role("link", name="Failures").click()
    expect(page.get_by_role("region", name="By cause")).not_to_contain_text("/job/namespace")


def test_numbers_keep_their_digits_when_shown_and_edited(page, stack):
    [broken] = post(stack, without_namespace("exact", counts="N").replace(b'"N"', EXACT_NUMBERS))
    page.goto(f"/#/events/{broken}")
    button(page, "Unfold all").click()
    expect(page.locator(".tree .literal")).to_have_text(EXACT_NUMBERS.decode().strip("[]").split(","))

    page.get_by_role("link", name="Fix and replay").click()
    editor = page.get_by_label("Payload")
    editor.fill(editor.input_value().replace('"job": {', '"job": {"namespace": "shop",'))
    button(page, "Replay").click()
    expect(page.get_by_text("Resolved by")).to_be_visible()
    corrected = stack.get(f"events/{broken}")["resolvedBy"]
    assert EXACT_NUMBERS in stack.request("GET", f"events/{corrected}/raw").content


def test_a_patch_replays_one_cause_and_its_progress_can_be_followed(page, stack):
    *_, other = post(stack, *(without_namespace("many") for _ in range(3)), without_namespace("other"))
    page.goto("/#/failures")
    page.get_by_role("row").filter(has_text="urn:many").get_by_role("link", name="is required").click()
    button(page, "Replay all").click()
    expect(page.get_by_role("alert")).to_contain_text("Replace VALUE")

    editor = page.get_by_role("textbox", name="Patch")
    editor.fill(editor.input_value().replace("VALUE", '"patched"'))
    stack.worker.freeze()
    try:
        button(page, "Replay all").click()
        button(page.get_by_role("dialog", name="Replay 3 events?"), "Replay").click()
        page.get_by_role("link", name="Replay", exact=True).click()
        expect(page).to_have_url(re.compile("#/failures/replay-"))
        expect(page.get_by_role("region", name="Details")).to_be_visible()
        expect(page.get_by_role("progressbar")).to_be_visible()
    finally:
        stack.worker.thaw()
    expect(page.get_by_text("3 events processed")).to_be_visible()
    assert stack.get("events", jobNamespace="patched", status="processed")["total"] == 3
    assert not stack.get(f"events/{other}").get("resolved")


def test_dismissing_asks_first(page, stack):
    first, _, _ = post(stack, *(without_namespace("noise") for _ in range(3)))
    page.goto(f"/#/failures/{first}")
    button(page, "Dismiss").click()
    button(page.get_by_role("dialog"), "Dismiss").click()
    expect(page.get_by_text("Dismissed by tests")).to_be_visible()

    page.goto("/#/failures/cause?producer=urn:noise")
    button(page, "Dismiss all").click()
    button(page.get_by_role("dialog"), "Cancel").click()
    button(page, "Dismiss all").click()
    button(page.get_by_role("dialog", name="Dismiss 2 events?"), "Dismiss").click()
    expect(page.get_by_role("region", name="By cause")).not_to_contain_text("urn:noise")
    assert stack.get("events", producer="urn:noise", resolved="true")["total"] == 3


def test_markup_stays_text_in_the_overview_the_events_and_the_failures(page, stack):
    markup = "<img src=x onerror=alert(1)><blink>hi</blink>"
    facets = {"sql": {"query": f"select '{markup}'"}, markup: {markup: markup}}
    good = run_event(
        markup, "FAIL", namespace=markup, run_id=markup, time="2099-01-01T00:00:00Z", job_facets=facets
    )
    good |= {"producer": markup, "outputs": [{"namespace": markup, "name": markup}]}
    good["run"]["facets"] = {"errorMessage": {"message": markup, "stackTrace": markup}}
    bad = run_event(markup, markup, producer=markup)
    processed, failed, not_json = post(stack, encode(good), encode(bad), markup.encode())
    token = issue_token(stack.settings, ["admin"], 3600, subject=markup)
    replay = stack.request("POST", f"events/{failed}/replay", token, json={"dryRun": True}).json()

    for address in (
        "overview",
        "events",
        f"events/{processed}",
        f"events/{failed}",
        f"events/{not_json}",
        "failures",
        f"failures/cause?producer={markup}",
        f"failures/{failed}",
        f"failures/{replay['id']}",
    ):
        page.evaluate("document.querySelector('main')?.replaceChildren()")
        page.goto(f"/#/{address}")
        expect(page.get_by_role("main")).to_contain_text(markup)
        if address == f"events/{processed}":
            expect(page.get_by_role("region", name="The run's error")).to_contain_text(markup)
            button(page, "Unfold all").click()
            expect(page.locator(".tree")).to_contain_text(f"select '{markup}'")
        assert page.locator("main img, blink").count() == 0, address
