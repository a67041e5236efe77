import pytest

from tests.support.deployment import Deployment
from tests.support.marquez import Marquez


@pytest.fixture(scope="module")
def marquez(services, tmp_path_factory):
    """A module's tests share it, so each uses names of its own."""
    directory = tmp_path_factory.mktemp("marquez")
    with Deployment(services, directory, create_topic=False, kafka_bootstrap=None) as deployment:
        yield Marquez(deployment.start())
