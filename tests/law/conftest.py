import pytest

from tests.support.in_process import InProcess


@pytest.fixture(scope="module")
def product(services):
    """Its thread must end before later tests patch `time` and `asyncio` for the whole process."""
    with InProcess(services) as started:
        yield started
