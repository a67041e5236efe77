"""Reads the records of a compressed Kafka batch one at a time.

The format: https://kafka.apache.org/documentation/#recordbatch
"""

import struct
from collections.abc import Iterator
from io import BufferedReader
from typing import NamedTuple

from aiokafka.errors import CorruptRecordException

from wakeline_schemas.limits import MAX_INFLATED_BYTES, MIB
from wakeline_worker.kafka.inflating import CODEC_ERRORS, PieceTooLargeError, inflating

_PREFIX = struct.Struct(">qi")  # the offset, and the length of the rest
_HEADER = struct.Struct(">q9xIhi30xi")  # first offset, checksum, attributes, last offset delta, records
_MAGIC_AT, _CODEC_AT, _CODEC_MASK = 16, 22, 0x07
# Formats 0 and 1, of topics from before Kafka 0.11.
_OLD_HEADER = struct.Struct(">q4xIbb")  # last offset, checksum, magic, attributes
_OLD_CODEC_AT = 17


class Unread(NamedTuple):
    """Stands for the values of records that are too large to inflate."""

    first: int
    last: int
    checksum: int


class Record(NamedTuple):
    """What aiokafka asks of a record. The worker uses only the offset and the value."""

    offset: int
    value: bytes | Unread | None
    key: None = None
    timestamp: None = None
    timestamp_type: None = None
    checksum: None = None
    headers: tuple[()] = ()


def batches_in(fetched: bytes) -> Iterator[memoryview]:
    rest = memoryview(fetched)
    while len(rest) >= _PREFIX.size:
        end = _PREFIX.size + _PREFIX.unpack_from(rest)[1]
        yield rest[:end]
        rest = rest[end:]


def is_compressed(batch: memoryview) -> bool:
    return bool(batch[_OLD_CODEC_AT if _is_old(batch) else _CODEC_AT] & _CODEC_MASK)


def records_in(batch: memoryview) -> Iterator[Record]:
    try:
        yield from _old_records(batch) if _is_old(batch) else _records(batch)
    except (*CODEC_ERRORS, ValueError, IndexError, struct.error) as error:
        raise CorruptRecordException(f"A compressed batch cannot be read: {error}") from error


def _is_old(batch: memoryview) -> bool:
    return batch[_MAGIC_AT] < 2


def _records(batch: memoryview) -> Iterator[Record]:
    base, checksum, attributes, last_delta, count = _HEADER.unpack_from(batch)
    stream, offset = inflating(attributes & _CODEC_MASK, batch[_HEADER.size :]), base - 1
    try:
        for _ in range(count):
            record = _record(stream, base, checksum)
            offset = record.offset
            yield record
    except PieceTooLargeError:
        yield Record(base + last_delta, Unread(offset + 1, base + last_delta, checksum))
    else:
        if stream.read(1):
            raise ValueError("it goes on after its last record")


def _record(stream: BufferedReader, base: int, checksum: int) -> Record:
    length, _ = _varint(stream)
    _read(stream, 1)  # attributes
    _, time_bytes = _varint(stream)
    delta, delta_bytes = _varint(stream)
    key_size, key_bytes = _varint(stream)
    _skip(stream, max(key_size, 0))
    size, size_bytes = _varint(stream)
    rest = length - (1 + time_bytes + delta_bytes + key_bytes + max(key_size, 0) + size_bytes)
    offset = base + delta
    value: bytes | Unread | None = None
    if size > MAX_INFLATED_BYTES:
        value = Unread(offset, offset, checksum)
    elif size >= 0:
        value, rest = _read(stream, size), rest - size
    _skip(stream, rest)
    return Record(offset, value)


def _old_records(batch: memoryview) -> Iterator[Record]:
    """Here a batch is one message, whose value is the compressed messages. It is inflated whole."""
    last, checksum, magic, attributes = _OLD_HEADER.unpack_from(batch)
    try:
        packed = _old_value(batch, magic) or memoryview(b"")
        messages = inflating(attributes & _CODEC_MASK, packed).read(MAX_INFLATED_BYTES + 1)
    except PieceTooLargeError:
        messages = None
    if messages is None or len(messages) > MAX_INFLATED_BYTES:
        yield Record(last, Unread(last, last, checksum))  # only the messages know the first offset
        return
    # Format 1 counts offsets from the start of the batch.
    shift = last - max(_PREFIX.unpack_from(each)[0] for each in batches_in(messages))
    for message in batches_in(messages):
        value = _old_value(message, magic)
        yield Record(_PREFIX.unpack_from(message)[0] + shift, None if value is None else bytes(value))


def _old_value(message: memoryview, magic: int) -> memoryview | None:
    key_at = _OLD_HEADER.size + (8 if magic else 0)  # format 1 adds a time
    value_at = key_at + 4 + max(struct.unpack_from(">i", message, key_at)[0], 0)
    return None if struct.unpack_from(">i", message, value_at)[0] < 0 else message[value_at + 4 :]


def _varint(stream: BufferedReader) -> tuple[int, int]:
    """A zigzag number, and how many bytes it took."""
    number = 0
    for index in range(10):
        byte = stream.read(1)[0]
        number |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return (number >> 1) ^ -(number & 1), index + 1
    raise ValueError("a number has no end")


def _read(stream: BufferedReader, size: int) -> bytes:
    if len(piece := stream.read(size)) < size:
        raise EOFError("it ends within a record")
    return piece


def _skip(stream: BufferedReader, size: int) -> None:
    if size < 0:
        raise ValueError("a record is longer than it says")
    while size:
        size -= len(_read(stream, min(size, MIB)))
