from concurrent.futures import ThreadPoolExecutor

import pytest
import rattler

from tests.support.waiting import eventually
from wakeline_schemas.errors import WakelineError
from wakeline_tools.stack import cache
from wakeline_tools.stack.cache import cached
from wakeline_tools.stack.conda import conda_prefix
from wakeline_tools.stack.kafka import kafka_command


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def test_concurrent_starts_download_once(monkeypatch):
    downloads, at_the_lock, locked = [], [], cache.locked
    monkeypatch.setattr(cache, "locked", lambda path: at_the_lock.append(path) or locked(path))

    def download(folder):
        downloads.append(folder)
        eventually(lambda: len(at_the_lock) == 3)
        (folder / "program").write_text("whole")

    with ThreadPoolExecutor(3) as pool:
        seen = list(pool.map(lambda _: (cached("tool", download) / "program").read_text(), range(3)))
    assert seen == ["whole"] * 3
    assert len(downloads) == 1


def test_an_interrupted_download_starts_afresh():
    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached("tool", interrupted)
    folder = cached("tool", lambda folder: (folder / "whole").touch())
    assert (folder / "whole").exists()
    assert not (folder / "half").exists()


def test_a_failed_conda_download_is_one_line_without_credentials(monkeypatch):
    async def refuse(*_, **__):
        raise RuntimeError("no answer from\nhttp://me:hunter2@127.0.0.1/index")

    monkeypatch.setattr(rattler, "solve", refuse)
    with pytest.raises(WakelineError, match=r"^Cannot download tool=1 .*no answer.*Try later\.$") as failure:
        conda_prefix("tool", ["tool=1"], "Try later.")
    assert "hunter2" not in str(failure.value)


def test_a_failed_maven_run_offers_to_go_without_kafka(tmp_path, monkeypatch):
    scripts = {"java": "echo 'openjdk version \"21\"' >&2", "mvn": "echo '[ERROR] no route'; exit 1"}
    for name, script in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(WakelineError, match=r"no route.*--no-kafka"):
        kafka_command("kafka.Kafka")
