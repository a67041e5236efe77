"""A pytest plugin that marks the tests that need a server, and lets no other test start one."""

import re
import sys

import pytest

_SERVER_FIXTURES = {"services", "own_servers"}
_SERVER_COMMAND = re.compile(r"(^|/)mongo[ds]( |$)| kafka\.Kafka\b|(^|[ /])wakeline (up|api|worker)\b")

_may_use_servers = True


def refuse_unless_declared(what: str) -> None:
    if not _may_use_servers:
        pytest.fail(f"This test uses a server ({what}), so it must ask for `services` or `own_servers`.")


def _watch_processes(event: str, details: tuple) -> None:
    if event == "subprocess.Popen" and not _may_use_servers:
        words = details[1] if isinstance(details[1], list | tuple) else [details[1]]
        if found := _SERVER_COMMAND.search(" ".join(map(str, words))):
            refuse_unless_declared(found[0].strip("/ "))


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "servers: set on each test whose fixtures need MongoDB or Kafka")
    sys.addaudithook(_watch_processes)


@pytest.hookimpl(tryfirst=True)  # before -m selects
def pytest_collection_modifyitems(items: list[pytest.Function]) -> None:
    fixtures_of_file = {}
    for item in items:
        if needed := _SERVER_FIXTURES.intersection(item.fixturenames):
            item.add_marker("servers")
        fixtures_of_file.setdefault(item.path, set()).update(needed)

    def turn(item: pytest.Function) -> int:
        needed = fixtures_of_file[item.path]
        return 0 if "own_servers" in needed else 1 if needed else 2

    # The slowest files go first and the quickest last, so that the test processes end together.
    items.sort(key=turn)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item: pytest.Function):
    global _may_use_servers
    _may_use_servers = not _SERVER_FIXTURES.isdisjoint(item.fixturenames)
    try:
        return (yield)
    finally:
        _may_use_servers = True


@pytest.fixture(scope="session")
def own_servers() -> None:
    """Ask for it to start a MongoDB, a Kafka or a whole stack of the test's own."""
