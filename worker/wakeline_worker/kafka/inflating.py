"""Kafka's four codecs as streams, which inflate only as far as they are read."""

import gzip
import io
import zlib
from collections.abc import Iterator
from typing import Any

import cramjam
import zstandard

from wakeline_schemas.limits import MAX_INFLATED_BYTES

CODEC_ERRORS = (EOFError, gzip.BadGzipFile, zlib.error, zstandard.ZstdError, cramjam.DecompressionError)

_GZIP, _SNAPPY, _LZ4, _ZSTD = 1, 2, 3, 4
_BUFFER_BYTES = 64 * 1024
_XERIAL_MAGIC, _XERIAL_HEADER_BYTES = b"\x82SNAPPY\0", 16
# Starts a frame of independent blocks of at most 4 MiB, the largest that the format has.
_LZ4_START, _LZ4_END = bytes.fromhex("04224d18607073"), bytes(4)
_LZ4_HAS_CONTENT_SIZE, _LZ4_HAS_BLOCK_CHECKSUMS, _LZ4_SIZE_MASK = 0x08, 0x10, 0x7FFFFFFF


class PieceTooLargeError(Exception):
    """What comes next can only be inflated whole, and is over the limit."""


def inflating(codec: int, packed: memoryview) -> io.BufferedReader:
    source: Any
    if codec == _GZIP:
        source = gzip.GzipFile(fileobj=io.BytesIO(packed))
    elif codec == _SNAPPY:
        source = _Blocks(map(_inflate_snappy, _snappy_blocks(packed)))
    elif codec == _LZ4:
        source = _Blocks(map(cramjam.lz4.decompress, _lz4_frames(packed)))
    elif codec == _ZSTD:
        source = zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True)
    else:
        raise ValueError(f"codec {codec} is unknown")
    return io.BufferedReader(source, _BUFFER_BYTES)


class _Blocks(io.RawIOBase):
    def __init__(self, blocks: Iterator[Any]) -> None:
        self._blocks, self._rest = blocks, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while not self._rest:
            self._rest = memoryview(b"")  # frees the last block before the next is inflated
            if (block := next(self._blocks, None)) is None:
                return 0
            self._rest = memoryview(block)
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size


def _snappy_blocks(packed: memoryview) -> Iterator[memoryview]:
    """Java writes small blocks in xerial's framing; librdkafka writes one bare block."""
    if packed[: len(_XERIAL_MAGIC)] != _XERIAL_MAGIC:
        yield packed
        return
    rest = packed[_XERIAL_HEADER_BYTES:]
    while rest:
        end = 4 + int.from_bytes(rest[:4])
        yield rest[4:end]
        rest = rest[end:]


def _inflate_snappy(block: memoryview) -> Any:
    if cramjam.snappy.decompress_raw_len(block) > MAX_INFLATED_BYTES:
        raise PieceTooLargeError
    return cramjam.snappy.decompress_raw(block)


def _lz4_frames(packed: memoryview) -> Iterator[bytes]:
    """Each block as a frame of its own, since cramjam inflates only whole frames. Kafka links no blocks."""
    flags = packed[4]
    rest = packed[len(_LZ4_START) + (8 if flags & _LZ4_HAS_CONTENT_SIZE else 0) :]
    while header := int.from_bytes(rest[:4], "little"):
        end = 4 + (header & _LZ4_SIZE_MASK)
        yield b"".join((_LZ4_START, rest[:end], _LZ4_END))
        rest = rest[end + (4 if flags & _LZ4_HAS_BLOCK_CHECKSUMS else 0) :]
