"""The requests for a provider's keys and for Kafka's tokens, through an HTTP proxy on loopback.

They run in a new interpreter, because aiohttp reads SSL_CERT_FILE when it is imported.
"""

import base64
import json
import os
import select
import socket
import ssl
import subprocess
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.certificates import Authority
from tests.support.token_server import TokenServer
from wakeline_tools.stack.ports import LOOPBACK

PASSWORD = "proxy-hunter2"
SIGN_IN = """
import asyncio, json, os, sys
from wakeline_api.auth import Authenticator
from wakeline_schemas.settings import Settings
from wakeline_worker.kafka.tokens import ClientCredentials, TokenUnavailableError

async def sign_in():
    try:
        token = await ClientCredentials(Settings()).token()
    except TokenUnavailableError as error:
        return str(error)
    return (await Authenticator(Settings()).authenticate(f"Bearer {token}")).subject

outcomes = {}
for name, variables in json.loads(sys.argv[1]).items():
    os.environ.update(variables)
    outcomes[name] = asyncio.run(sign_in())
print(json.dumps(outcomes))
"""


class Tunnel(BaseHTTPRequestHandler):
    """Leads only to the token server."""

    def do_CONNECT(self):
        user, _, password = base64.b64decode(self.headers["Proxy-Authorization"][6:]).decode().partition(":")
        self.server.asked.append((user, self.path))
        self.send_response(200 if password == PASSWORD else 407)
        self.end_headers()
        if password == PASSWORD:
            with suppress(OSError), socket.create_connection(self.server.target) as target:
                other = {self.connection: target, target: self.connection}
                while data := (ready := select.select(other, [], [])[0][0]).recv(65_536):
                    other[ready].sendall(data)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def signed_in(tmp_path_factory):
    """What came of each case, and the tunnels that each asked for."""
    directory = tmp_path_factory.mktemp("proxy")
    authority, tls = Authority(directory, "provider"), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(authority.issue("tokens").both)
    (directory / "netrc").write_text("default login someone password else\n")
    with TokenServer("worker", "secret", tls) as tokens, ThreadingHTTPServer((LOOPBACK, 0), Tunnel) as proxy:
        proxy.asked, proxy.target = [], tokens.server_address
        threading.Thread(target=proxy.serve_forever, args=(0.02,), daemon=True).start()
        address = f"{LOOPBACK}:{proxy.server_port}"
        cases = {
            "proxied": {"HTTPS_PROXY": f"http://proxied:{PASSWORD}@{address}"},
            "refused": {"HTTPS_PROXY": f"http://refused:not-{PASSWORD}@{address}"},
            "exempt": {"HTTPS_PROXY": f"http://exempt:{PASSWORD}@{address}", "NO_PROXY": LOOPBACK},
        }
        environment = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()} | {
            "SSL_CERT_FILE": str(authority.certificate),
            "NETRC": str(directory / "netrc"),
            "WAKELINE_JWKS_URL": f"{tokens.url}/jwks",
            "WAKELINE_KAFKA_SASL_OAUTH_TOKEN_URL": f"{tokens.url}/token",
            "WAKELINE_KAFKA_SASL_OAUTH_CLIENT_ID": "worker",
            "WAKELINE_KAFKA_SASL_OAUTH_CLIENT_SECRET": "secret",
            "WAKELINE_KAFKA_SASL_OAUTH_SCOPE": "kafka",
        }
        command = [sys.executable, "-c", SIGN_IN, json.dumps(cases)]
        result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
        proxy.shutdown()
    assert result.returncode == 0, result.stderr
    assert {path for _, path in proxy.asked} == {tokens.url.removeprefix("https://")}
    users = [user for user, _ in proxy.asked]
    return {name: (outcome, users.count(name)) for name, outcome in json.loads(result.stdout).items()}


def test_the_token_and_the_keys_come_through_the_proxy(signed_in):
    assert signed_in["proxied"] == ("worker", 2)


def test_no_proxy_exempts_a_host(signed_in):
    assert signed_in["exempt"] == ("worker", 0)


def test_a_proxy_that_refuses_is_named_without_its_password(signed_in):
    message, _ = signed_in["refused"]
    assert "through the proxy (status 407)" in message
    assert PASSWORD not in message
