import os
from hashlib import sha256

from wakeline_store.mongo import compression


def test_the_compression_vocabulary_never_changes():
    """Every stored payload needs exactly these bytes to open."""
    assert (
        sha256(compression.VOCABULARY).hexdigest()
        == "6acdd91ec8db84f43db1ba2d39804c60493e214290d4eaefdd30342c25e693e8"
    )


async def test_what_is_compressed_together_opens_one_by_one():
    originals = [b"", b'{"eventType":"START"}', os.urandom(300_000), b"x" * 5_000_000]
    assert [
        compression.decompress(packed) for packed in await compression.compress_all(originals)
    ] == originals
    assert await compression.compress_all([]) == []
