"""A browser page that fails its test when anything goes wrong behind the scenes."""

from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, Page

PATIENCE_MS = 60_000
_REPORT_VIOLATIONS = """addEventListener("securitypolicyviolation",
    (violation) => console.error(`CSP: ${violation.violatedDirective} ${violation.blockedURI}`))"""


@contextmanager
def watched_page(browser: Browser, origin: str, token: str | None = None, **options) -> Iterator[Page]:
    """Chromium logs a 4xx or 5xx reply as an error: add those a test provokes to `page.expected_statuses`."""
    stored = [{"name": "wakeline.token", "value": token}] if token else []
    state = {"cookies": [], "origins": [{"origin": origin, "localStorage": stored}]}
    with browser.new_context(base_url=origin, storage_state=state, **options) as context:
        context.set_default_timeout(PATIENCE_MS)
        context.add_init_script(_REPORT_VIOLATIONS)
        page = context.new_page()
        page.expected_statuses = set()
        faults = []

        def check_message(message):
            is_expected = any(f"a status of {status} " in message.text for status in page.expected_statuses)
            if message.type == "error" and not is_expected:
                faults.append(f"{message.text} ({message.location['url']})")

        def check_request(request):
            if not request.url.startswith((f"{origin}/", f"blob:{origin}/", "data:")):
                faults.append(f"a request to {request.url}")

        page.on("console", check_message)
        page.on("pageerror", lambda error: faults.append(error.stack or error.message))
        page.on("request", check_request)
        yield page
        page.title()  # A round trip, which delivers the events that are still on their way.
    assert faults == []
