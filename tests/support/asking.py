"""An API that holds some events, for tests of the commands that ask it questions."""

from contextlib import contextmanager

from tests.support.deployment import Deployment


@contextmanager
def api_holding(services, directory, messages):
    with Deployment(services, directory, False, kafka_bootstrap=None) as deployment:
        deployment.start()
        (directory / "held.jsonl").write_bytes(b"\n".join(messages))
        sent = deployment.cli("send", "held.jsonl", "--http", "--wait")
        assert sent.returncode == 0, sent.stderr
        yield deployment
