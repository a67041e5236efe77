"""A webhook receiver on loopback that can fail, hang and recover."""

import json
import select
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.waiting import eventually
from wakeline_tools.stack.ports import LOOPBACK

HANG, HANG_UP, DRIP = "hang", "hang up", "drip"


@dataclass
class Request:
    method: str
    path: str
    headers: Message
    body: bytes
    client_port: int
    arrived: float
    answer: int | None = None
    was_abandoned: bool = False

    @property
    def offset(self):
        return int(self.headers["X-Wakeline-Offset"])

    @property
    def json(self):
        return json.loads(self.body)


class Subscriber(ThreadingHTTPServer):
    """`answer` is a status, HANG, HANG_UP, DRIP or a function of the request. Changing it ends a hang."""

    request_queue_size = 256

    def __init__(self, answer=200, headers=None, tls=None, body=b""):
        super().__init__((LOOPBACK, 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.answer, self.reply_headers = answer, headers or {}
        self.reply_body = body
        self.requests, self.connections, self.overlaps = [], 0, 0
        self.unanswered, self.hanging = set(), None
        self.url = f"{'https' if tls else 'http'}://{LOOPBACK}:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.answer = HANG_UP
        self.shutdown()
        self.server_close()

    def verify_request(self, *_):
        self.connections += 1
        return True

    @property
    def offsets(self):
        return [request.offset for request in self.requests]

    @property
    def accepted(self):
        return [request.offset for request in self.requests if request.answer == 200]

    def wait_for(self, count):
        eventually(lambda: len(self.requests) >= count)
        return self.requests[count - 1]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def handle(self):
        with suppress(OSError):
            super().handle()

    def do_POST(self):
        server = self.server
        body = self.rfile.read(int(self.headers["Content-Length"]))
        request = Request(self.command, self.path, self.headers, body, self.client_address[1], time.time())
        server.overlaps += any(not other.client_has_left(0) for other in list(server.unanswered))
        server.unanswered.add(self)
        server.requests.append(request)
        try:
            while (answer := server.answer(request) if callable(server.answer) else server.answer) == HANG:
                server.hanging = request
                if self.client_has_left(0.05):
                    request.was_abandoned = True
                    break
        finally:
            server.hanging = None
            server.unanswered.discard(self)
        if answer in (HANG, HANG_UP):
            self.close_connection = True
            return
        request.answer = 200 if answer == DRIP else answer
        self.send_response(request.answer, "The receiver's own words")
        for name, value in server.reply_headers.items():
            self.send_header(name, value)
        self.send_header("Content-Length", "1000000" if answer == DRIP else len(server.reply_body))
        self.end_headers()
        self.wfile.write(server.reply_body)
        while answer == DRIP and not self.client_has_left(0.05):
            self.wfile.write(b".")

    do_PUT = do_POST

    def client_has_left(self, wait):
        with suppress(OSError, ValueError):
            return bool(select.select([self.connection], [], [], wait)[0])
        return True

    def log_message(self, *_):
        pass
