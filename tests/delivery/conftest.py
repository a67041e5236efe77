from contextlib import ExitStack

import pytest

from tests.support.subscriber import Subscriber


@pytest.fixture
def subscriber():
    """Starts a receiver at each call."""
    with ExitStack() as started:
        yield lambda *args, **kwargs: started.enter_context(Subscriber(*args, **kwargs))
