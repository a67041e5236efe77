"""Loopback stand-ins for the services that `wakeline pull` reads, and a pull that runs in the background."""

import json
import random
import subprocess
import threading
from contextlib import contextmanager, suppress
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from tests.support.launching import WAKELINE
from wakeline_tools.stack.variables import process_environment

AWS_KEY, AWS_SECRET = "AKPULLTEST", "pull-test-secret-of-some-length"
AWS_VARIABLES = {
    "AWS_ACCESS_KEY_ID": AWS_KEY,
    "AWS_SECRET_ACCESS_KEY": AWS_SECRET,
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": "/dev/null",
    "AWS_SHARED_CREDENTIALS_FILE": "/dev/null",
    "NO_PROXY": "127.0.0.1",
    "no_proxy": "127.0.0.1",
}
DATAZONE_OPTIONS = ("--domain", "dzd_wakeline", "--region", "eu-west-1")


class Request(NamedTuple):
    target: str
    path: str
    query: dict[str, str]
    headers: Any


@contextmanager
def serving(answer):
    """`answer(request)` gives (status, headers, body). Yields the server, with `url` and `requests`."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            parts = urlsplit(self.path)
            form = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
            request = Request(self.path, parts.path, dict(parse_qsl(form or parts.query)), self.headers)
            server.requests.append(request)
            status, headers, body = answer(request)
            with suppress(ConnectionError):  # the pull was killed
                self.send_response(status)
                for name, value in ({"Content-Length": len(body)} | headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests = []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def marquez_reply(events, request):
    """As Marquez's OpenAPI file and queries have it: no order within an instant, and only run events."""
    if request.path != "/api/v1/events/lineage":
        return 404, {}, b"{}"
    query = request.query
    found = _between(events, query["after"], query["before"])
    random.Random(request.target).shuffle(found)
    found.sort(key=_time_of, reverse=query.get("sortDirection", "desc") == "desc")
    listed = [event for event in found if "run" in json.loads(event)]
    page = listed[int(query.get("offset", 0)) :][: int(query.get("limit", 100))]
    return 200, {}, b'{"events":[%b],"totalCount":%d}' % (b",".join(page), len(found))


def matillion_reply(events, request):
    query = request.query
    found = sorted(_between(events, query["generatedFrom"], query["generatedBefore"]), key=_time_of)
    page = found[int(query["page"]) * int(query["size"]) :][: int(query["size"])]
    results = b",".join(b'{"event":%b}' % event for event in page)
    return 200, {}, b'{"total":%d,"results":[%b]}' % (len(found), results)


@contextmanager
def pulling(target, *arguments, env=None):
    """A `wakeline pull` into `target`, killed on leaving."""
    with subprocess.Popen(
        [*WAKELINE, "pull", *map(str, arguments)],
        cwd=target.directory,
        env=process_environment(target.env) | (env or {}),
        stdout=subprocess.PIPE,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def _between(events, start, end):
    start, end = datetime.fromisoformat(start), datetime.fromisoformat(end)
    return [event for event in events if start <= _time_of(event) < end]


def _time_of(event):
    return datetime.fromisoformat(json.loads(event)["eventTime"])
