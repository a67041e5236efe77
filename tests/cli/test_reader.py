import base64
import gzip
import json
from collections.abc import Iterator
from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wakeline.sending.files import EventFile, check_none_is_empty
from wakeline.sending.reader import split_messages
from wakeline.sending.scanner import Lookahead
from wakeline_lineage.parse.lines import line_of
from wakeline_lineage.parse.messages import split_message
from wakeline_schemas.errors import WakelineError

EVENTS = [
    {"eventTime": "2025-03-01T10:00:00Z", "job": {"name": name}, "inputs": [{"name": 'a"]}\\'}, {}]}
    for name in ("first", "zweite größe \u2028\x85", "third 🌱")
]
LINES = [json.dumps(event, ensure_ascii=False) for event in EVENTS]
FIRST, SECOND, THIRD = (line.encode() for line in LINES)
INDENTED = [json.dumps(event, indent=2, ensure_ascii=False) for event in EVENTS]

LAYOUTS = {
    "lines": "\n".join(LINES) + "\n",
    "lines with gaps and no last newline": "\n \n" + "\n\n\t\n".join(LINES),
    "array on one line": json.dumps(EVENTS),
    "indented array": json.dumps(EVENTS, indent=4),
    "unindented array": json.dumps(EVENTS, indent=0),
    "array with an event a line": "[\n" + ",\n".join(LINES) + "\n]\n",
    "array with hugging brackets": "[" + ",\n".join(LINES) + "]",
    "array with leading commas": "[" + "\n,".join(LINES) + "\n]",
    "array of indented events": "[" + ", ".join(INDENTED) + "]",
    "indented events": "\n".join(INDENTED),
    "indented events with nothing between": "".join(INDENTED),
    "files joined with their byte order marks": "\n\ufeff".join(INDENTED),
    "run together": "".join(LINES),
    "lines with commas": ",\n".join(LINES) + ",\n",
    "commas on one line": ", ".join(LINES),
    "indented events with commas": "\n,\n".join(INDENTED),
    "array with a trailing comma": "[" + ",".join(LINES) + ", ]",
    "array of lines with a trailing comma": "[\n" + ",\n".join(LINES) + ",\n]",
    "saved page": json.dumps({"events": EVENTS, "totalCount": 3}, indent=2),
    "saved pages": json.dumps({"totalCount": 3, "events": EVENTS[:2]}) + json.dumps({"events": EVENTS[2:]}),
    "saved page with trailing commas": '{"events": [' + ",".join(LINES) + ',], "totalCount": 3,}',
    "keys": "".join(f"run:a/b\t{line}\n" for line in LINES),
    "log": "".join(f"[10:00] {{console.py:29}} INFO - {line}\n[10:01] {{a.py:1}} done\n" for line in LINES),
    "coloured log": "".join(f'\x1b[32mINFO {{"thread": 1}} {line}\x1b[0m\n' for line in LINES),
    "log of indented events": "".join(f"INFO emitted {event}\nINFO done\n" for event in INDENTED),
    "array after a title": "Events of Monday\n" + json.dumps(EVENTS, indent=2),
    "a mixture": f"{LINES[0]}\n{INDENTED[1]}\n[{LINES[2]}]",
}


def split(content: bytes, chunk_bytes: int = 7) -> list[bytes]:
    return list(split_messages(content[at : at + chunk_bytes] for at in range(0, len(content), chunk_bytes)))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_events_however_it_is_saved(layout, tmp_path):
    path = tmp_path / "events"
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be"):
        for newline in ("\n", "\r\n", "\r"):
            content = LAYOUTS[layout].replace("\n", newline).encode(encoding)
            for saved in (content, gzip.compress(content)):
                path.write_bytes(saved)
                assert [json.loads(each) for each in EventFile(str(path))] == EVENTS, (encoding, newline)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_chunk_boundaries_change_nothing(layout):
    content = LAYOUTS[layout].encode()
    assert split(content, 1) == split(content, len(content))


@pytest.mark.parametrize("whole", [SECOND, b"[" + FIRST + b", " + SECOND + b"]"])
def test_a_line_cut_anywhere_goes_out_as_it_is_and_spares_its_neighbours(whole):
    for length in range(1, len(whole)):
        for lines in (
            [whole[:length], FIRST, THIRD],
            [FIRST, whole[:length], THIRD],
            [FIRST, whole[:length]],
        ):
            assert split(b"\n".join(lines)) == lines


@pytest.mark.parametrize(
    "line",
    [
        b"  not json ",
        b"\xff\xfe\x00",
        b"a\rb\x0bc",
        b"[]",
        b"[INFO] up",
        b"}",
        b"[" * 5000,
        FIRST + b', "a": 1}',
    ],
    ids=lambda line: repr(line[:12]),
)
def test_a_bad_line_goes_out_byte_for_byte(line):
    assert split(b"\n".join([FIRST, line, THIRD])) == [FIRST, line, THIRD]


def test_poison_lines_come_out_line_by_line(shared):
    path = shared / "cases" / "poison-lines.jsonl"
    lines = path.read_bytes().removesuffix(b"\n").split(b"\n")
    assert list(EventFile(str(path))) == [event for line in lines for event in split_message(line)]


@pytest.mark.parametrize("damage", [('"job":', '"job"'), ('"job"', '"job'), ("  ]\n", "")])
def test_a_broken_indented_event_is_one_message(damage):
    events = [INDENTED[0], INDENTED[1].replace(*damage), INDENTED[2]]
    expected = [event.encode() for event in events]
    assert split("\n".join(events).encode()) == expected
    assert split(("[\n" + ",\n".join(events) + "\n]").encode()) == expected


def test_an_array_cut_short_keeps_its_whole_events():
    content = b"[\n" + FIRST + b",\n" + SECOND + b",\n" + THIRD[:30]
    assert split(content) == [FIRST, SECOND, THIRD[:30]]


def test_only_the_outer_array_splits():
    messages = split(b'[1, "a,]", [' + FIRST + b"]]")
    assert [event for each in messages for event in split_message(each)] == [b"1", b'"a,]"', b"[%b]" % FIRST]


@given(st.binary())
def test_a_wrapped_line_stands_for_its_bytes(raw):
    assert split(b'{"wakelineRawBase64": "%b"}\n' % base64.b64encode(raw)) == [raw]


@pytest.mark.parametrize("rest", [b'"!"', b"7", b'"QQ==", "other": 1'])
def test_what_only_resembles_a_wrapped_line_is_left_alone(rest):
    line = b'{"wakelineRawBase64": %b}' % rest
    assert split(line) == [line]


@given(st.text('{}[]",:\\ \n1a', max_size=40))
def test_no_text_is_lost_from_any_input(text):
    def content_of(raw: bytes) -> bytes:
        return raw.translate(None, b"[], \n")

    content = b"{}\n" + text.encode()
    assert content_of(b"".join(split(content, 3))) == content_of(content)


def test_a_log_counts_its_other_lines_and_their_json(tmp_path, capsys):
    progress = json.dumps({"runId": "1", "eventTime": {"watermark": "2025"}}, indent=2)
    other = ["INFO up", "", f"INFO progress: {progress}", '{"a": 1}', "[1] {'a': 1}", 'WARN {"cut', "[]"]
    (tmp_path / "log").write_text("\n".join([*other, f"INFO {LINES[0]}", "INFO down"]))
    file = EventFile(str(tmp_path / "log"))
    assert (list(file), file.skipped_lines) == ([FIRST], 12)
    assert "Skipped 12 lines without an event" in capsys.readouterr().err


def test_a_broken_event_in_a_log_is_still_a_message():
    indented = INDENTED[1].replace('"job":', '"job"').encode()
    others = [indented, FIRST + b', "outputs": []}', repr(EVENTS[0]).encode()]
    for broken in [*(SECOND[:length].rstrip() for length in range(7, len(SECOND))), *others]:
        assert split(b"INFO %b\nINFO %b\nINFO done" % (broken, THIRD)) == [broken, THIRD]
    assert split(FIRST[1:] + b"\n" + THIRD) == [FIRST[1:], THIRD]


def test_lines_that_never_close_are_scanned_once(monkeypatch):
    steps, match_end = [], Lookahead.match_end
    monkeypatch.setattr(Lookahead, "match_end", lambda *args: steps.append(1) or match_end(*args))
    assert len(split(b'{"a":\n' * 500)) == 500
    assert len(steps) < 5 * 500


def test_a_cut_event_spares_those_it_ran_together_with():
    assert split(FIRST + SECOND + THIRD[:30]) == [FIRST, SECOND, THIRD[:30]]


def test_an_event_with_a_list_named_events_is_no_page():
    for event in (b'{"events": [1], "eventTime": "x"}', b'{"eventTime": "x", "events": [1]}'):
        assert split(event) == [event]


def test_an_exported_page_that_was_stored_as_one_message_stays_one():
    page = b'{"events": [%b]}' % FIRST
    assert split(line_of(page, is_json=True)) == [page]


@pytest.mark.parametrize(
    "content", [b"", b"\xef\xbb\xbf \n", b"INFO up\n", b'{"events": [], "totalCount": 0}']
)
def test_a_file_without_an_event_is_an_error(content, tmp_path):
    (tmp_path / "events").write_bytes(content)
    file = EventFile(str(tmp_path / "events"))
    assert list(file) == []
    with pytest.raises(WakelineError, match=r"no event in .*events"):
        check_none_is_empty([file])


@pytest.mark.parametrize(
    ("opening", "separator"), [(b"", b"\n"), (b"[\n", b",\n"), (b"[", b","), (b"INFO ", b"\nINFO up\nINFO ")]
)
def test_an_endless_input_is_streamed(opening, separator):
    def chunks() -> Iterator[bytes]:
        yield opening
        while True:
            yield (FIRST + separator) * 1000

    assert list(islice(split_messages(chunks()), 3)) == [FIRST] * 3


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gzip.compress(FIRST)[:-9], "cut short"),
        (b"PK\x03\x04rest", "zip archive"),
        (b"\xff\xfe{\x00}", "utf-16"),
    ],
    ids=["gzip", "zip", "utf-16"],
)
def test_an_unreadable_file_is_named_with_the_cause(content, cause, tmp_path):
    (tmp_path / "events").write_bytes(content)
    with pytest.raises(WakelineError, match=f"events .*{cause}"):
        list(EventFile(str(tmp_path / "events")))
