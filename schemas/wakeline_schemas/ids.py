"""Ids are hashes of content. They are a stored format: changing one here orphans stored data.

Inside wakeline an id is a 16-byte key; the API shows it as text with a prefix.
"""

import re
from hashlib import sha256
from typing import Literal, get_args

Key = bytes
KeyKind = Literal["asset", "relation", "run", "replay"]

_UUID = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_HEX_KEY = re.compile(r"[0-9a-f]{32}")
_BASE_36 = "0123456789abcdefghijklmnopqrstuvwxyz"
_DATAZONE_ID = re.compile(r"[0-9a-z]{14}")
_DATAZONE_IDS = 36**14
_SHORT_KEY_BYTES = 10


def content_key(content: bytes) -> Key:
    return sha256(content).digest()[:16]


def event_key(canonical_json: bytes) -> Key:
    """The hash, with the version (8) and variant bits that make it a UUID."""
    digest = bytearray(sha256(canonical_json).digest()[:16])
    digest[6] = digest[6] & 0x0F | 0x80
    digest[8] = digest[8] & 0x3F | 0x80
    return bytes(digest)


def unparsed_event_key(raw: bytes) -> Key:
    # No JSON text starts with a NUL, so these keys cannot meet those of parsed events.
    return event_key(b"\0" + sha256(raw).digest())


def asset_key(asset_type: str, namespace: str, name: str) -> Key:
    # The length tells ("a.b", "c") from ("a", "b.c").
    return content_key(_text_bytes(f"{asset_type}:{len(namespace)}:{namespace}{name}"))


def relation_key(relation_type: str, source: Key, target: Key) -> Key:
    return content_key(relation_type.encode() + source + target)


def run_key(job: Key, run_id: str) -> Key:
    return content_key(b"run" + job + _text_bytes(run_id))


def is_uuid(text: str) -> bool:
    return _UUID.fullmatch(text) is not None


def is_id(text: str) -> bool:
    """Whether it has the form of an id that wakeline gives out."""
    return is_uuid(text.removeprefix("evt-")) or any(
        parse_public_id(kind, text) for kind in get_args(KeyKind)
    )


def comparable_run_id(run_id: str) -> str:
    lowered = run_id.lower()
    return lowered if lowered == run_id or is_uuid(run_id) else run_id


def event_id(key: Key) -> str:
    digits = key.hex()
    return f"evt-{digits[:8]}-{digits[8:12]}-{digits[12:16]}-{digits[16:20]}-{digits[20:]}"


def parse_event_id(text: str) -> Key | None:
    if text.startswith("evt-") and is_uuid(text[4:]):
        return bytes.fromhex(text[4:].replace("-", ""))
    return None


def short_key(event: Key) -> bytes:
    """The number that an event's DataZone id spells. It cannot be reversed, so it is stored."""
    return (int.from_bytes(event) % _DATAZONE_IDS).to_bytes(_SHORT_KEY_BYTES)


def datazone_id(event: Key) -> str:
    number = int.from_bytes(short_key(event))
    return "".join(_BASE_36[number // 36**place % 36] for place in reversed(range(14)))


def parse_datazone_id(text: str) -> bytes | None:
    """The event's short key."""
    return int(text, 36).to_bytes(_SHORT_KEY_BYTES) if _DATAZONE_ID.fullmatch(text) else None


def public_id(kind: KeyKind, key: Key) -> str:
    return f"{kind}-{key.hex()}"


def parse_public_id(kind: KeyKind, text: str) -> Key | None:
    prefix, _, digits = text.partition("-")
    return bytes.fromhex(digits) if prefix == kind and _HEX_KEY.fullmatch(digits) else None


def _text_bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
