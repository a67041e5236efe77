"""`send` and `check` on logs, saved pages and empty files."""

import json

import pytest

from tests.support.deployment import Deployment
from tests.support.events import encode, run_event

SKIPPED_LINES = {
    "airflow-task.log": 3,
    "comma-lines.jsonl": 0,
    "kcat-keyed.txt": 0,
    "marquez-page.json": 0,
    "run-together.json": 0,
    "spark-driver.log": 3,
}


@pytest.fixture(scope="module")
def stack(services, tmp_path_factory):
    with Deployment(services, tmp_path_factory.mktemp("files")) as deployment:
        yield deployment.start()


@pytest.mark.parametrize("name", SKIPPED_LINES)
def test_a_producers_file_gives_its_three_events_and_no_failure(stack, shared, name):
    path = shared / "producer-cases" / "files" / name
    result = stack.cli("send", path, "--wait", "--json")
    counts = json.loads(result.stdout)
    assert (result.returncode, counts["sent"], counts["processed"], counts["failed"]) == (0, 3, 3, 0)
    assert counts.get("skippedLines", 0) == SKIPPED_LINES[name]
    # The events have no schema, so the check reads them and cannot tell.
    assert json.loads(stack.cli("check", path, "--json").stdout)["state"] == "unknown"


def test_a_log_names_its_skipped_lines_and_its_broken_event_fails(stack, tmp_path):
    event = encode(run_event("logged"))
    (tmp_path / "log").write_bytes(b"INFO up\nINFO %b\nINFO %b\nINFO down\n" % (event, event[:-20]))
    result = stack.cli("send", tmp_path / "log", "--wait")
    assert "1 processed, 1 failed" in result.stdout
    assert "Skipped 2 lines without an event" in result.stderr
    assert "Event 2 of" in stack.cli("check", tmp_path / "log").stderr


def test_an_empty_file_is_an_error_and_the_others_are_sent(stack, tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "full").write_bytes(encode(run_event("beside_an_empty_file")))
    files = (tmp_path / "empty", tmp_path / "full")
    sent, checked = stack.cli("send", *files), stack.cli("check", *files)
    assert (sent.returncode, checked.returncode) == (1, 3)
    assert "Sent 1 event " in sent.stdout
    for result in (sent, checked):
        assert f"no event in {files[0]}." in result.stderr
