"""How payloads and other bulk are compressed."""

import asyncio
from importlib.resources import files

import zstandard

# The words that all events and change events share, so that none has to spell them out. It is part of
# the stored format: nothing that was compressed with it opens after a change to it.
VOCABULARY = files(__package__).joinpath("vocabulary.zdict").read_bytes()

_dictionary = zstandard.ZstdCompressionDict(VOCABULARY, dict_type=zstandard.DICT_TYPE_RAWCONTENT)
_dictionary.precompute_compress(level=3)
_compressor = zstandard.ZstdCompressor(dict_data=_dictionary)
_decompressor = zstandard.ZstdDecompressor(dict_data=_dictionary)
_WORTH_A_THREAD_BYTES = 200_000


def compress(data: bytes) -> bytes:
    return _compressor.compress(data)


async def compress_all(items: list[bytes]) -> list[bytes]:
    """A large batch is compressed on another core."""
    if sum(map(len, items)) < _WORTH_A_THREAD_BYTES:
        return [compress(item) for item in items]
    return await asyncio.to_thread(_compress_without_the_interpreter_lock, items)


def _compress_without_the_interpreter_lock(items: list[bytes]) -> list[bytes]:
    # One call for all: taking the lock back after each item would cost more than compressing it.
    packed = zstandard.ZstdCompressor(dict_data=_dictionary).multi_compress_to_buffer([*items])
    return [packed[index].tobytes() for index in range(len(items))]


def decompress(data: bytes) -> bytes:
    return _decompressor.decompress(data)
