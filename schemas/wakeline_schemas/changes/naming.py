"""Fully qualified names, and the entity ids that are made from them."""

import uuid
from hashlib import sha1
from typing import Literal

EntityType = Literal["table", "pipeline", "lineageEvent"]
ChangeType = Literal["entityCreated", "entityUpdated", "entityDeleted", "entityRestored"]

ENTITY_TYPES: dict[str, EntityType] = {"dataset": "table", "job": "pipeline"}
# The kinds of problem that are announced, each as a field of that name.
PROBLEM_FIELDS = ("failedTest", "late")


def quote(part: str) -> str:
    escaped = part.replace("%", "%25").replace('"', "%22")
    return f'"{escaped}"' if not escaped or "." in escaped else escaped


def qualified_name(namespace: str, name: str) -> str:
    return f"{quote(namespace)}.{quote(name)}"


def split_qualified_name(text: str) -> tuple[str, str] | None:
    """The namespace and the name, if the text is an asset's fully qualified name."""
    end = text.find('"', 1) + 1 if text.startswith('"') else text.find(".")
    namespace, name = (
        part.strip('"').replace("%22", '"').replace("%25", "%") for part in (text[:end], text[end + 1 :])
    )
    return (namespace, name) if qualified_name(namespace, name) == text else None


def entity_id(entity_type: EntityType, qualified: str) -> str:
    """UUID version 5, made here because `uuid.uuid5` refuses lone surrogates."""
    name = f"wakeline:{entity_type}:{qualified}".encode(errors="surrogatepass")
    return uuid_text(sha1(uuid.NAMESPACE_URL.bytes + name, usedforsecurity=False).digest(), "5")


def uuid_text(digest: bytes, version: str) -> str:
    digits = digest.hex()
    variant = "89ab"[digest[8] >> 4 & 3]
    return f"{digits[:8]}-{digits[8:12]}-{version}{digits[13:16]}-{variant}{digits[17:20]}-{digits[20:32]}"
