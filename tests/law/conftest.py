import pytest

from tests.support.in_process import InProcess


@pytest.fixture(scope="session")
def product(services):
    with InProcess(services) as started:
        yield started
