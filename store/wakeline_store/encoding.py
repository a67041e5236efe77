"""How text and bulk are stored."""

import time
from typing import overload

import zstandard

_compressor = zstandard.ZstdCompressor(level=1)
_decompressor = zstandard.ZstdDecompressor()


def now() -> int:
    return time.time_ns() // 1_000


@overload
def stored_text(text: str) -> str | bytes: ...
@overload
def stored_text(text: str | None) -> str | bytes | None: ...
def stored_text(text: str | None) -> str | bytes | None:
    """BSON strings cannot hold a lone surrogate, so such text is stored as bytes."""
    if text is None or text.isascii():
        return text
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode(errors="surrogatepass")
    return text


@overload
def loaded_text(value: str | bytes) -> str: ...
@overload
def loaded_text(value: str | bytes | None) -> str | None: ...
def loaded_text(value: str | bytes | None) -> str | None:
    return value.decode(errors="surrogatepass") if isinstance(value, bytes) else value


def compress(data: bytes) -> bytes:
    return _compressor.compress(data)


def decompress(data: bytes) -> bytes:
    return _decompressor.decompress(data)
