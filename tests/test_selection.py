"""`make test-fast` leaves out the tests that need a server, and no other test can start one."""

import subprocess

import pytest


@pytest.mark.parametrize(
    "command", ["mongod --port 1", "mongos", "java kafka.Kafka", "python -m wakeline up", "wakeline api"]
)
def test_a_test_that_did_not_ask_cannot_start_a_server(tmp_path, command):
    program, *arguments = command.split()
    with pytest.raises(pytest.fail.Exception, match="own_servers"):
        subprocess.run([tmp_path / program, *arguments])  # no such program, should the guard fail


def test_a_test_is_marked_by_the_fixtures_that_it_uses(own_servers, request):
    assert request.node.get_closest_marker("servers")
