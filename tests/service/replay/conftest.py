import pytest

from tests.support.deployment import Deployment


@pytest.fixture(scope="package")
def stack(services, tmp_path_factory):
    with Deployment(services, tmp_path_factory.mktemp("replay"), kafka_bootstrap="") as deployment:
        yield deployment.start()
