import pytest

from tests.chaos.run import FEWEST_EVENTS, run_chaos

pytestmark = pytest.mark.slow


@pytest.mark.timeout(600)
def test_no_acknowledged_event_is_lost_or_doubled_under_every_kind_of_fault(own_servers, tmp_path):
    assert run_chaos(1, FEWEST_EVENTS, tmp_path)
