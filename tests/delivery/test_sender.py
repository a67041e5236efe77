import asyncio
import socket
import ssl
import threading
import time
from datetime import UTC, datetime, timedelta
from email.utils import formatdate

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.subscriber import DRIP, HANG, HANG_UP
from wakeline_delivery.outcome import Outcome, retry_after_seconds
from wakeline_delivery.sender import Sender
from wakeline_schemas.settings import Settings
from wakeline_schemas.subscriptions.model import Destination
from wakeline_tools.stack.ports import LOOPBACK

BODY = b'{"eventType":"entityCreated"}'


@pytest.fixture
async def sender():
    made = []

    def make(allow=LOOPBACK, lookup=lambda _host: [LOOPBACK]):
        made.append(Sender(Settings(webhook_allow=allow), lookup))
        return made[-1]

    yield make
    for each in made:
        await each.close()


def to(url, **fields):
    return Destination(id="d", endpoint=url, **fields)


def by_name(receiver, name="hooks.test"):
    return receiver.url.replace(LOOPBACK, name)


async def test_the_signature_is_base64_of_the_hmac_and_absent_without_a_secret(sender, subscriber):
    receiver = subscriber()
    await sender().send(to(receiver.url, secret="example-key"), BODY, 1)
    await sender().send(to(receiver.url), BODY, 2)
    signed, unsigned = receiver.requests
    assert signed.headers["X-OM-Signature"] == "sha256=XTs4zW9Vv7tEY+uBsF5bmpMcFdjMzyD+oaLyWUju8xU="
    assert "X-OM-Signature" not in unsigned.headers


async def test_a_request_has_the_configured_method_headers_and_query(sender, subscriber):
    receiver = subscriber(204)
    extras = {"http_method": "PUT", "headers": {"X-Team": "data"}, "query_params": {"a b": "c&d"}}
    outcome = await sender().send(to(f"{receiver.url}/é?sig=%2Fx%3D", **extras), BODY, 7)
    assert outcome == Outcome(True, 204)
    [request] = receiver.requests
    assert (request.method, request.path) == ("PUT", "/%C3%A9?sig=%2Fx%3D&a%20b=c%26d")
    assert (request.body, request.offset) == (BODY, 7)
    assert (request.headers["X-Team"], request.headers["Content-Type"]) == ("data", "application/json")


@pytest.mark.parametrize("host", [LOOPBACK, "hooks.test"])
async def test_loopback_gets_no_connection_until_it_is_allowed(sender, subscriber, host):
    receiver = subscriber()
    destination, strict = to(by_name(receiver, host)), sender(allow="")
    for outcome in (await strict.send(destination, BODY, 1), await strict.test(destination)):
        assert "WAKELINE_WEBHOOK_ALLOW" in outcome.reason
    assert receiver.connections == 0
    assert (await sender(allow=host).test(destination)).ok
    assert receiver.requests[0].json == {"message": "Test message from wakeline."}


async def test_each_connection_is_judged_by_every_address_of_the_newest_answer(sender, subscriber):
    allowed = subscriber(headers={"Connection": "close"})
    with socket.create_server(("127.0.0.2", allowed.server_port)) as forbidden:
        answers = [[LOOPBACK], ["127.0.0.2"], [LOOPBACK, "127.0.0.2"]]
        changing = sender(lookup=lambda _host: answers.pop(0))
        outcomes = [await changing.test(to(by_name(allowed))) for _ in range(3)]
        assert ["WAKELINE_WEBHOOK_ALLOW" in str(each.reason) for each in outcomes] == [False, True, True]
        assert allowed.connections == 1
        forbidden.setblocking(False)
        with pytest.raises(BlockingIOError):
            forbidden.accept()


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"1", 200),
        (b"", 200),
        (b"Microsoft Teams endpoint returned HTTP error 429 with ContextId abc", 429),
        (
            b"Webhook message delivery failed with error: Microsoft Teams endpoint returned HTTP error 413",
            413,
        ),
        (b"Webhook message delivery failed with error: ContextId abc", 502),
    ],
)
async def test_a_200_from_teams_is_judged_by_its_body(sender, subscriber, body, status):
    receiver = subscriber(body=body)
    outcome = await sender().test(to(receiver.url, type="MsTeams"))
    assert (outcome.ok, outcome.status_code, outcome.rejects_message) == (
        status == 200,
        status,
        status == 413,
    )
    assert "ContextId" not in str(outcome.reason)
    assert (await sender().test(to(receiver.url))).ok


async def test_redirects_cookies_and_proxy_settings_are_ignored(sender, subscriber, monkeypatch):
    other = subscriber()
    monkeypatch.setenv("http_proxy", other.url)
    monkeypatch.setenv("no_proxy", "")
    receiver, one = subscriber(307, {"Location": other.url, "Set-Cookie": "a=b"}), sender()
    outcomes = [await one.test(to(by_name(receiver))) for _ in range(2)]
    assert [(each.ok, each.status_code, each.is_receivers_fault) for each in outcomes] == [
        (False, 307, False)
    ] * 2
    assert other.connections == 0
    assert "Cookie" not in receiver.requests[1].headers


async def test_an_untrusted_certificate_gets_no_request(sender, subscriber, tmp_path):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=hooks.test")
    now = datetime.now(UTC)
    unsigned = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(days=1))
    pem = serialization.Encoding.PEM
    (tmp_path / "pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        + unsigned.sign(key, hashes.SHA256()).public_bytes(pem)
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "pem")
    receiver = subscriber(tls=tls)
    assert "TLS certificate" in (await sender().test(to(by_name(receiver)))).reason
    assert receiver.requests == []


@pytest.mark.parametrize(
    ("answer", "cause"), [(HANG, "timed out"), (DRIP, "timed out"), (HANG_UP, "closed"), (503, "503 Service")]
)
async def test_a_failure_is_one_request_and_its_reason_names_only_the_origin(
    sender, subscriber, answer, cause
):
    receiver = subscriber(answer)
    patience = 1 if cause == "timed out" else 60
    destination = to(f"{receiver.url}/planted?planted", read_timeout=patience, http_method="PUT")
    outcome = await sender().send(destination, BODY, 1)
    assert cause in outcome.reason
    assert receiver.url in outcome.reason
    assert "planted" not in outcome.reason
    assert outcome.is_receivers_fault == (answer != HANG_UP)
    receiver.wait_for(1)
    assert len(receiver.requests) == 1


async def test_a_name_that_does_not_resolve_is_said_to(sender):
    def lookup(_host):
        raise socket.gaierror

    assert "does not resolve" in (await sender(lookup=lookup).test(to("http://hooks.test"))).reason


async def test_hanging_lookups_and_connections_use_up_nothing_that_others_need(sender, subscriber):
    hanging, healthy, release, looked_up = subscriber(HANG), subscriber(), threading.Event(), []

    def lookup(host):
        if host.startswith("slow"):
            looked_up.append(host)
            release.wait()
        return [LOOPBACK]

    one = sender(lookup=lookup)
    # More than aiohttp's usual limit of connections, and than any default pool of threads.
    urls = [hanging.url] * 110 + [by_name(healthy, f"slow{number}.test") for number in range(40)] * 2
    stuck = [asyncio.create_task(one.test(to(url, timeout=60, read_timeout=60))) for url in urls]
    try:
        await asyncio.to_thread(hanging.wait_for, 110)
        assert (await one.test(to(by_name(healthy)))).ok
        assert not any(task.done() for task in stuck)
    finally:
        hanging.answer = 200
        release.set()
    assert all(outcome.ok for outcome in await asyncio.gather(*stuck))
    assert len(looked_up) == 40


def test_waits_double_up_to_five_minutes_and_a_longer_retry_after_wins():
    assert [Outcome(False).wait_before(retry) for retry in (1, 2, 3, 9, 10, 9999)] == [1, 2, 4, 256, 300, 300]
    assert [Outcome(False, retry_after=asked).wait_before(3) for asked in (1, 30, 999)] == [4, 30, 300]


def test_retry_after_is_seconds_or_a_date():
    assert [retry_after_seconds(text) for text in ("12", "", "-1", "nan", "²")] == [12, 0, 0, 0, 0]
    assert retry_after_seconds("1.5") == 1.5
    assert 3_000 < retry_after_seconds(formatdate(time.time() + 3_600, usegmt=True)) <= 3_600
