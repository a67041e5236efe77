"""An OAuth 2 server on loopback: client credentials at /token, and its keys at /jwks."""

import base64
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote_plus

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

from wakeline_tools.stack.ports import LOOPBACK


class TokenServer(ThreadingHTTPServer):
    """A token's audience is the scope that was asked for."""

    def __init__(self, client_id, secret, tls=None):
        super().__init__((LOOPBACK, 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://{LOOPBACK}:{self.server_port}"
        self.client = [client_id, secret]
        self.key = rsa.generate_private_key(65537, 2048)
        self.expires_in = 3600
        self.is_down = False
        self.issued = 0
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        key = jwt.algorithms.RSAAlgorithm.to_jwk(self.server.key.public_key(), as_dict=True)
        self._reply(200, {"keys": [key | {"kid": "only", "alg": "RS256"}]})

    def do_POST(self):
        server = self.server
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        pair = base64.b64decode(self.headers["Authorization"].removeprefix("Basic ")).decode()
        client = [unquote_plus(part) for part in pair.split(":")]
        if server.is_down:
            self._reply(503, {})
        elif client != server.client or form["grant_type"] != "client_credentials":
            self._reply(401, {"error": "invalid_client", "error_description": f"Unknown: {client}"})
        else:
            now = int(time.time())
            claims = {
                "iss": server.url,
                "sub": client[0],
                "aud": form["scope"],
                "iat": now,
                "exp": now + 3600,
            }
            token = jwt.encode(claims, server.key, "RS256", {"kid": "only"})
            server.issued += 1
            self._reply(200, {"access_token": token, "token_type": "Bearer", "expires_in": server.expires_in})

    def _reply(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass
