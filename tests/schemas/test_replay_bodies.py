import pytest
from pydantic import TypeAdapter, ValidationError

from wakeline_schemas import jsontext
from wakeline_schemas.replays import Patch, Payload

DEEP = b'{"op": "add", "path": "/a", "value": %b}' % (b"[" * 600 + b"]" * 600)


@pytest.mark.parametrize(
    ("kind", "text"), [(Patch, b"[%b]" % DEEP), (Payload, DEEP)], ids=["patch", "payload"]
)
def test_a_correction_too_deep_to_write_is_the_callers_fault(kind, text):
    with pytest.raises(ValidationError, match="nested too deeply"):
        TypeAdapter(kind).validate_python(jsontext.loads(text))
