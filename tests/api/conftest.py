import pytest

from tests.support.catalog import Catalog
from tests.support.deployment import Deployment


@pytest.fixture(scope="module")
def catalog(services, tmp_path_factory):
    """A running wakeline without Kafka. A module's tests share it, so each uses names of its own."""
    directory = tmp_path_factory.mktemp("catalog")
    with Deployment(services, directory, create_topic=False, kafka_bootstrap=None) as deployment:
        yield Catalog(deployment.start())
