import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.support import selection
from tests.support.deployment import Deployment
from tests.support.services import Services, provide_services
from wakeline_tools.stack.lifecycle import Stack

STACK_DIRECTORY = pytest.StashKey[Path]()


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(selection)
    Deployment.forks = True
    for name in list(os.environ):
        if name.upper().startswith("WAKELINE_") and not name.startswith("WAKELINE_TEST_"):
            del os.environ[name]
    # The run's first process owns the directory; the first xdist worker that needs a stack starts it there.
    if hasattr(config, "workerinput"):
        config.stash[STACK_DIRECTORY] = Path(config.workerinput["stack_directory"])
    else:
        directory = config.stash[STACK_DIRECTORY] = Path(tempfile.mkdtemp(prefix="wakeline-tests-"))
        config.add_cleanup(lambda: _remove_stack(directory))


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node) -> None:
    node.workerinput["stack_directory"] = str(node.config.stash[STACK_DIRECTORY])


def _remove_stack(directory: Path) -> None:
    Stack(directory).down()
    shutil.rmtree(directory)


@pytest.fixture(scope="session")
def services(pytestconfig: pytest.Config) -> Iterator[Services]:
    selection.refuse_unless_declared("services")
    with provide_services(pytestconfig.stash[STACK_DIRECTORY]) as provided:
        yield provided


@pytest.fixture
def deployment(services: Services, tmp_path: Path) -> Iterator[Deployment]:
    with Deployment(services, tmp_path) as unstarted:
        yield unstarted


@pytest.fixture
def running(deployment: Deployment) -> Deployment:
    return deployment.start()


@pytest.fixture(scope="session")
def shared() -> Path:
    """Test material that is kept beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("no shared test material beside the checkout")
    return folder
