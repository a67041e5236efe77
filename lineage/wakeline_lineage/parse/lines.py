"""A stored message as one line of JSON Lines, which `send` reads back to the same id."""

import base64
import re

from wakeline_lineage.parse.messages import split_message
from wakeline_schemas.jsontext import BOM

RAW_KEY = "wakelineRawBase64"

_RAW_KEY_BYTES = RAW_KEY.encode()
# JSON allows a bare line break only between tokens.
_LINE_BREAK = re.compile(rb"[\r\n][ \t\r\n]*")


def line_of(raw: bytes, *, is_json: bool) -> bytes:
    if is_json:
        line = raw.removeprefix(BOM).strip()
        if b"\n" in line or b"\r" in line:
            line = _LINE_BREAK.sub(b"", line)
        if line.startswith(b"{") and _RAW_KEY_BYTES not in line[:64]:
            return line
    if split_message(raw) != [raw]:
        raw = b"[" + raw + b"]"  # ingest takes the outer array off again
    return b'{"%s":"%s"}' % (_RAW_KEY_BYTES, base64.b64encode(raw))
