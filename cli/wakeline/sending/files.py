"""Opens files of events: undoes gzip, UTF-16, the byte order mark and CR line ends, a chunk at a time."""

import codecs
import gzip
import re
import zlib
from collections.abc import Callable, Iterator
from io import BufferedIOBase, BufferedReader
from itertools import chain
from json import detect_encoding
from pathlib import Path

from wakeline.output import counted
from wakeline.sending.reader import split_messages
from wakeline_schemas.errors import WakelineError
from wakeline_tools.terminal import print_note

STANDARD_INPUT = "-"

_CHUNK_BYTES = 256 * 1024
_GZIP_MAGIC = b"\x1f\x8b"
_OTHER_ARCHIVES = {b"PK\x03\x04": "zip", b"\x28\xb5\x2f\xfd": "zstd", b"\xfd7zXZ": "xz", b"BZh9": "bzip2"}
_LINE_END = re.compile(rb"\r?\n|\r")


class EventFile:
    """Its messages, to be read once, and then what else it held."""

    def __init__(self, name: str, on_bytes_read: Callable[[int], None] = lambda count: None) -> None:
        self.name = "standard input" if name == STANDARD_INPUT else name
        self.skipped_lines = 0
        self.has_messages = False
        self._chunks = _with_line_feeds(_text_chunks(name, on_bytes_read))

    def __iter__(self) -> Iterator[bytes]:
        for message in split_messages(self._chunks, self._skip):
            self.has_messages = True
            yield message
        if self.skipped_lines:
            print_note(f"Skipped {counted(self.skipped_lines, 'line')} without an event in {self.name}.")

    def _skip(self, lines: int) -> None:
        self.skipped_lines += lines


def check_none_is_empty(files: list[EventFile]) -> None:
    if empty := [file.name for file in files if not file.has_messages]:
        raise WakelineError(f"There is no event in {', '.join(empty)}. Check that the producer wrote there.")


def size_of(name: str) -> int | None:
    """None for a pipe. Raises for a file that is not there, so that a typo shows before anything is sent."""
    if name == STANDARD_INPUT:
        return None
    path = Path(name)
    try:
        size = path.stat().st_size
    except OSError as error:
        raise WakelineError(f"Cannot read {name}: {error.strerror}.") from None
    if path.is_dir():
        raise WakelineError(f"{name} is a folder. Name the files in it, as in {path / '*.jsonl'}.")
    return size if path.is_file() else None


def read_whole(name: str) -> bytes:
    return b"".join(_text_chunks(name, lambda count: None))


def _text_chunks(name: str, on_bytes_read: Callable[[int], None]) -> Iterator[bytes]:
    try:
        with _open(name) as file:
            yield from _as_utf8(_unpacked_chunks(file, on_bytes_read), name)
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise WakelineError(f"{name} is a gzip file that is damaged or cut short. Copy it again.") from None
    except UnicodeDecodeError as error:
        raise WakelineError(f"{name} starts as {error.encoding} but is damaged: {error.reason}.") from None
    except OSError as error:
        raise WakelineError(f"Cannot read {name}: {error.strerror}.") from None


def _with_line_feeds(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """CR ends lines only in a file whose first line it ends. Elsewhere it is part of a message."""
    for chunk in chunks:
        text = chunk + next(chunks, b"") if chunk.endswith(b"\r") else chunk
        if first := _LINE_END.search(text):
            rest = chain([text], chunks)
            yield from (each.replace(b"\r", b"\n") for each in rest) if first[0] == b"\r" else rest
            return
        yield text


def _open(name: str) -> BufferedReader:
    # Not sys.stdin: Python aborts at exit when a thread is still waiting inside it.
    return open(0, "rb", closefd=False) if name == STANDARD_INPUT else Path(name).open("rb")


def _unpacked_chunks(file: BufferedReader, on_bytes_read: Callable[[int], None]) -> Iterator[bytes]:
    content: BufferedIOBase = gzip.GzipFile(fileobj=file) if file.peek().startswith(_GZIP_MAGIC) else file
    reported = 0
    while chunk := content.read1(_CHUNK_BYTES):
        if file.seekable():
            on_bytes_read(file.tell() - reported)
            reported = file.tell()
        yield chunk


def _as_utf8(chunks: Iterator[bytes], name: str) -> Iterator[bytes]:
    head = b""
    while len(head) < 8 and (chunk := next(chunks, b"")):
        head += chunk
    for magic, archive in _OTHER_ARCHIVES.items():
        if head.startswith(magic):
            raise WakelineError(
                f"{name} is a {archive} archive. Unpack it first; only gzip is read as it is."
            )
    encoding = detect_encoding(head)
    if encoding.startswith("utf-8"):
        # Never decoded, so that a line with bad bytes goes out as it is.
        yield from chain([head.removeprefix(codecs.BOM_UTF8)], chunks)
    else:
        for text in codecs.iterdecode(chain([head], chunks), encoding, "surrogatepass"):
            yield text.encode(errors="surrogatepass")
