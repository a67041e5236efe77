"""Opens files of events: undoes gzip, UTF-16 and the byte order mark, a chunk at a time."""

import codecs
import gzip
import zlib
from collections.abc import Callable, Iterator
from io import BufferedIOBase, BufferedReader
from itertools import chain
from json import detect_encoding
from pathlib import Path

from wakeline.sending.reader import split_messages
from wakeline_schemas.errors import WakelineError

STANDARD_INPUT = "-"

_CHUNK_BYTES = 256 * 1024
_GZIP_MAGIC = b"\x1f\x8b"
_OTHER_ARCHIVES = {b"PK\x03\x04": "zip", b"\x28\xb5\x2f\xfd": "zstd", b"\xfd7zXZ": "xz", b"BZh9": "bzip2"}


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


def read_messages(name: str, on_bytes_read: Callable[[int], None] = lambda count: None) -> Iterator[bytes]:
    return split_messages(_text_chunks(name, on_bytes_read))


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
