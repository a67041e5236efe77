import pytest

from tests.support.deployment import Deployment
from tests.support.events_api import EventsApi
from tests.support.subscriber import Subscriber


@pytest.fixture(scope="module")
def hook():
    """Answers a path such as /422 with that status, and any other with 200."""
    with Subscriber(lambda got: int(got.path[1:4]) if got.path[1:4].isdigit() else 200) as subscriber:
        yield subscriber


@pytest.fixture(scope="module")
def served(services, tmp_path_factory, hook):
    """An API. The modules that need a worker start one."""
    settings = {"kafka_bootstrap": None, "webhook_allow": "127.0.0.1"}
    with Deployment(
        services, tmp_path_factory.mktemp("events"), create_topic=False, **settings
    ) as deployment:
        deployment.start_api()
        yield EventsApi(deployment)


@pytest.fixture
def api(served, hook):
    hook.requests.clear()
    yield served
    served.delete_all()
