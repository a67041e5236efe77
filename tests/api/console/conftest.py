import os
import shutil
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.browsing import PATIENCE_MS, watched_page
from tests.support.deployment import Deployment
from wakeline_tools.sample.events import sample_messages

CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")

expect.set_options(timeout=PATIENCE_MS)


# Not for the whole session: Playwright holds the thread's event loop, which async tests need.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        if firefox := os.environ.get("WAKELINE_TEST_FIREFOX"):
            # This channel drives a stock Firefox, where the default needs Playwright's own build.
            yield playwright.firefox.launch(channel="moz-firefox", executable_path=firefox)
        else:
            yield playwright.chromium.launch(executable_path=find_chromium())


def find_chromium():
    executable = next(filter(None, map(shutil.which, CHROMIUM_NAMES)), None)
    if executable is None:
        pytest.fail(
            f"The console's tests need one of {', '.join(CHROMIUM_NAMES)} on PATH. Install it with "
            "`apt-get install chromium` or `dnf install chromium`, or link Chrome's program as `chromium`.",
            pytrace=False,
        )
    return executable


@pytest.fixture(scope="module")
def stack_settings():
    """A module overrides this to configure its deployment."""
    return {}


@pytest.fixture(scope="module")
def stack(services, tmp_path_factory, stack_settings):
    """A deployment that holds the sample."""
    directory = tmp_path_factory.mktemp("console")
    with Deployment(services, directory, kafka_bootstrap="", **stack_settings) as deployment:
        deployment.start()
        for message in sample_messages(datetime.now(UTC).date()):
            deployment.request("POST", "/api/v1/lineage", data=message)
        deployment.drain()
        yield deployment


@pytest.fixture
def visitor(browser, stack):
    """A blank page that is not signed in."""
    with watched_page(browser, stack.url) as page:
        yield page


@pytest.fixture
def page(browser, stack):
    """A blank page that is signed in as an admin. Open a view with `page.goto("/#/events")`."""
    with watched_page(browser, stack.url, stack.token) as page:
        yield page
