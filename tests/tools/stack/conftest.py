from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.support.stacks import LocalStack


@pytest.fixture
def stack(own_servers: None, tmp_path: Path) -> Iterator[LocalStack]:
    with LocalStack(tmp_path / "Zoë's stack, no. 1") as unstarted:
        yield unstarted
