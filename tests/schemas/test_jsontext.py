import tracemalloc

import pytest

from wakeline_schemas import jsontext


@pytest.mark.parametrize("size", [1, 3_000, 100_000])
def test_written_text_takes_no_more_memory_than_its_length(size):
    """Caches and batches are bounded by the lengths of what they keep."""
    value = {"text": "x" * size}
    tracemalloc.start()
    try:
        texts = [jsontext.dumps(value) for _ in range(100)]
        taken = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert taken < 100 * (len(texts[0]) + 500)
