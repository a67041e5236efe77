import secrets

import pytest

from tests.support.checking import Checking


@pytest.fixture(scope="module")
def wakeline(services):
    with Checking(services) as started:
        yield started


@pytest.fixture
def ns():
    """A namespace of the test's own."""
    return f"ns{secrets.token_hex(4)}"
