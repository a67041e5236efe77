"""What the stack says of a process that a full disk has ended. A small command stands in for mongod."""

import shutil
from types import SimpleNamespace

import pytest

from wakeline_schemas.errors import WakelineError
from wakeline_tools.stack import lifecycle
from wakeline_tools.stack.processes import Daemon

# As mongod 8.0 logs it, shortened. The cause is never its last complaint.
CAUSE = '{"s":"E","c":"WT","attr":{"error":28,"message":{"error_str":"No space left on device"}}}\n'
PANIC = '{"s":"F","c":"ASSERT","msg":"Fatal assertion","attr":{"msgid":50853}}\n'
QUERY = '{"s":"I","msg":"Slow query","attr":{"filter":{"jobName":"No space left on device"}}}\n'


@pytest.mark.parametrize(
    ("log", "free", "is_full"),
    [(CAUSE + PANIC, 2**40, True), ("", 0, True), (PANIC, 2**40, False), (QUERY + PANIC, 2**40, False)],
)
def test_a_start_that_fails_names_the_disk_only_if_it_is_full(tmp_path, monkeypatch, log, free, is_full):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free))
    daemon = Daemon(tmp_path, "mongod")
    daemon.start(["printf", "%s", log])
    with pytest.raises(WakelineError, match="mongod ended while starting") as raised:
        daemon.wait_until(lambda: False)
    assert (f"the disk that holds {tmp_path} is full" in str(raised.value)) == is_full


def test_a_death_under_watch_names_the_disk(tmp_path, monkeypatch):
    daemon, said = Daemon(tmp_path, "mongod"), []
    daemon.start(["sleep", "60"])
    daemon.log_file.write_text(CAUSE + PANIC)

    def die(_seconds):
        if process := daemon.process():
            process.kill()

    monkeypatch.setattr(lifecycle, "time", SimpleNamespace(sleep=die))
    monkeypatch.setattr(lifecycle, "announce", said.append)
    with pytest.raises(WakelineError, match="Every process"):
        lifecycle.Stack(tmp_path).watch()
    [line] = said
    assert line.startswith(f"mongod has ended (the disk that holds {tmp_path} is full; free some space)")
