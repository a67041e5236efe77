import secrets

import pytest

from tests.support.changes import Newsdesk


@pytest.fixture(scope="module")
def desk(services):
    with Newsdesk(services) as started:
        yield started


@pytest.fixture
def ns():
    """A namespace of the test's own."""
    return f"ns{secrets.token_hex(4)}"
