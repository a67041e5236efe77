"""Real clients, with their default timeouts, get an event through a short outage of MongoDB."""

import asyncio
import hashlib
import json
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import requests
from openlineage.client.transport.http import HttpConfig, HttpTransport

from tests.support.deployment import Deployment
from tests.support.events import encode, run_event
from tests.support.in_process import InProcess
from tests.support.proxy import MongoProxy
from tests.support.waiting import eventually
from wakeline_api import allowance
from wakeline_api.intake import Intake
from wakeline_api.tokens import issue_token
from wakeline_schemas.limits import LARGE_BODY_BYTES
from wakeline_tools.stack.cache import cached
from wakeline_tools.stack.java import fetch_jars, java_program

JAVA_CLIENT = Path(__file__).parent / "java_client"
OUTAGE_SECONDS = 8


def client_jars():
    pom = (JAVA_CLIENT / "pom.xml").read_bytes()

    def download(folder):
        (folder / "pom.xml").write_bytes(pom)
        fetch_jars(folder)

    return cached(f"java-client-{hashlib.sha256(pom).hexdigest()[:12]}", download) / "libs" / "*"


@contextmanager
def java_client(transport, folder):
    config = folder / "openlineage.yml"
    config.write_text(json.dumps({"transport": transport}))
    with subprocess.Popen(
        [java_program(), "-XX:TieredStopAtLevel=1", "-cp", client_jars(), JAVA_CLIENT / "Emit.java"],
        env=os.environ | {"OPENLINEAGE_CONFIG": str(config)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as java:

        def emit(event):
            print(json.dumps(event), file=java.stdin, flush=True)
            return java.stdout.readline().strip()

        yield emit


def test_the_java_and_python_clients_lose_nothing_in_an_outage_of_eight_seconds(services, tmp_path):
    with (
        Deployment(services, tmp_path, kafka_bootstrap=None) as stack,
        MongoProxy(services.mongo_url) as link,
    ):
        link.connect()
        api = stack.start_api(mongo_url=link.url)
        transport = {"type": "http", "url": api.url, "auth": {"type": "api_key", "apiKey": stack.token}}
        python = HttpTransport(HttpConfig.from_dict(transport))
        python.session.trust_env = False
        with java_client(transport, tmp_path) as emit, ThreadPoolExecutor() as pool:
            assert emit(run_event("before")) == "sent"
            link.cut()
            by_java = pool.submit(emit, run_event("java"))
            by_python = pool.submit(python.emit, run_event("python"))
            time.sleep(OUTAGE_SECONDS)
            link.connect()
            assert by_java.result() == "sent"
            assert by_python.result().status_code == 200
        python.close()
        assert sorted(event["jobName"] for event in stack.all("events")) == ["before", "java", "python"]
        assert "Traceback" not in api.log


def test_a_write_that_hangs_is_a_503_and_runs_on_unless_the_event_is_large(services, monkeypatch):
    accept, held, is_free = Intake.accept, [], asyncio.Event()

    async def hang(*arguments, **options):
        held.append(True)
        await is_free.wait()
        return await accept(*arguments, **options)

    async def free():
        is_free.set()

    monkeypatch.setattr(Intake, "accept", hang)
    monkeypatch.setattr(allowance, "_PRODUCER_SECONDS", 0.2)
    with InProcess(services) as product, ThreadPoolExecutor() as pool, requests.Session() as http:
        url = product.get("events").url.replace("openlineage/events", "lineage")
        http.trust_env = False
        http.headers["Authorization"] = f"Bearer {issue_token(product.settings, ['write'], 3_600, 'tests')}"
        large = pool.submit(http.post, url, encode(run_event("large")).ljust(2 * LARGE_BODY_BYTES))
        try:
            eventually(lambda: held)
            small = http.post(url, encode(run_event("small")), timeout=30)
        finally:
            product.run(free())
        assert (small.status_code, small.headers["Retry-After"]) == (503, "5")
        assert "Send it again" in small.text
        assert large.result().status_code == 200
        eventually(lambda: product.get("events").json()["total"] == 2)
