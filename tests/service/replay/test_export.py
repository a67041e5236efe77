"""What `export` writes, `send` reads back; and so it does the files that people have."""

import gzip
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.deployment import Deployment
from tests.support.events import at, encode, run_event
from tests.support.replaying import broken, graph_of, id_of, printed, store
from wakeline_schemas.jsontext import BOM


def awkward_messages():
    return [
        BOM + json.dumps(run_event("two  spaces\n\u2028é"), indent=2, ensure_ascii=False).encode() + b"\r\n",
        encode(run_event("odd"))[:-1] + b',\r\n"odd": [NaN, 1.10, 1e400, "\\ud800"]}',
        encode(broken("failed")),
        b"",
        b" \n",
        b"{",
        b"not\nJSON\r",
        b"\xff\xfe\x00",
        b"42",
        b"[]",
        b"[[1, 2]]",
        b'{"wakelineRawBase64": "aGk="}',
        b'{"deep":' + b"[" * 300 + b"]" * 300 + b"}\n",
    ]


def test_an_export_sent_to_an_empty_database_gives_the_same_ids_and_graph(running, services, tmp_path):
    plain = [
        run_event(f"job-{n % 5}", time=at(n), inputs=[f"t{n % 3}"], outputs=["out"]) for n in range(2_500)
    ]
    awkward = awkward_messages()
    running.produce([*plain, *awkward])
    running.drain()
    file = tmp_path / "events.jsonl.gz"
    assert printed(running.cli("export", "-o", file, "--json")) == {"exported": len(plain) + len(awkward)}
    lines = gzip.decompress(file.read_bytes()).splitlines()
    assert len([json.loads(line) for line in lines]) == len(plain) + len(awkward)
    expected = {event["id"]: event["status"] for event in running.all("events")}, graph_of(running)
    for way in ((), ("--http",)):
        with Deployment(services, tmp_path / f"copy{len(way)}") as copy:
            printed(copy.start().cli("send", file, "--wait", "--json", *way))
            assert (
                {event["id"]: event["status"] for event in copy.all("events")},
                graph_of(copy),
            ) == expected


def test_an_export_follows_the_filters_oldest_first(stack):
    events = [run_event("exported", time=at(number)) for number in range(3)]
    store(stack, *events[::-1], run_event("not-exported"))
    lines = [encode(event).decode() + "\n" for event in events]
    assert stack.cli("export", "--job-name", "exported", "--from", at(1)).stdout == "".join(lines[1:])
    assert stack.request("GET", "events/export", params={"jobName": "exported"}).text == "".join(lines)
    nothing = stack.cli("export", "--job-name", "nobody")
    assert (nothing.returncode, nothing.stdout) == (0, "")
    assert stack.request("GET", "events/export", params={"from": "soon"}).status_code == 400


@pytest.mark.parametrize("headers", [{}, {"Content-Length": "999"}])
def test_an_export_that_is_cut_off_fails_and_spares_the_earlier_file(stack, tmp_path, headers):
    class CutsOff(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass  # the command shares this process's standard error

        def do_GET(self):
            self.send_response(200)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(b"{}\n")

    file = tmp_path / "events.jsonl"
    file.write_text("earlier")
    with HTTPServer(("127.0.0.1", 0), CutsOff) as proxy:
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        result = stack.cli(
            "export", "-o", file, env={"WAKELINE_URL": f"http://127.0.0.1:{proxy.server_port}"}
        )
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
    assert "cut off" in result.stderr or "no complete answer" in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_send_reads_untidy_files_like_clean_ones(stack, tmp_path):
    files, ids = [], set()
    for encoding in ("utf-8-sig", "utf-16"):
        for indent in (None, 4):
            events = [run_event("größe", producer="urn:untidy") for _ in range(3)]
            text = "\n\n".join(json.dumps(event, indent=indent, ensure_ascii=False) for event in events)
            files.append(tmp_path / f"{encoding}-{indent}.json")
            files[-1].write_text(f"\n{text}\n\n", encoding=encoding, newline="\r\n")
            ids |= set(map(id_of, events))
    sent = printed(stack.cli("send", *files, "--wait", "--json"))
    assert (sent["sent"], sent["processed"]) == (12, 12)
    assert {event["id"] for event in stack.all("events", producer="urn:untidy")} == ids
