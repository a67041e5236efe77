import secrets

import pytest

from tests.support.changes import ChangeRecorder


@pytest.fixture(scope="module")
def recorder(services):
    with ChangeRecorder(services) as started:
        yield started


@pytest.fixture
def ns():
    """A namespace of the test's own."""
    return f"ns{secrets.token_hex(4)}"
