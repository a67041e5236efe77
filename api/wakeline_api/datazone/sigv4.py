"""Checking an AWS Signature Version 4."""

import hmac
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256
from urllib.parse import quote, unquote_to_bytes

from wakeline_api.errors import ApiError

ALGORITHM = "AWS4-HMAC-SHA256"

_SKEW_MINUTES = 15
_AUTHORIZATION = re.compile(
    rf"{ALGORITHM} +Credential=([^/,\s]+)/([^,\s]+), *SignedHeaders=([^,\s]+), *Signature=([0-9a-fA-F]+)"
)
_DATE = re.compile(r"[0-9]{8}T[0-9]{6}Z")
_SPACES = re.compile(r"[ \t]+")


@dataclass(frozen=True, slots=True)
class Signature:
    key_id: str
    scope: str
    signed_headers: str
    digest: str


@dataclass(frozen=True, slots=True)
class Received:
    method: str
    target: str  # the path and the query, still escaped
    headers: Iterable[tuple[str, str]]
    body_hash: str

    def header(self, name: str) -> str:
        values = (value for given, value in self.headers if given.lower() == name.lower())
        return ",".join(_SPACES.sub(" ", value).strip(" ") for value in values)


def parse_authorization(header: str) -> Signature:
    if (parts := _AUTHORIZATION.fullmatch(header)) is None:
        raise ApiError(401, "The Authorization header needs Credential, SignedHeaders and Signature.")
    return Signature(*parts.groups())


def verify(signature: Signature, request: Received, secrets: Mapping[str, str], now: datetime) -> None:
    date = request.header("x-amz-date")
    _check_date(date, now)
    _check_scope(signature, date)
    # An unknown key takes the same steps and gets the same answer as a wrong secret.
    key = _bytes(f"AWS4{secrets.get(signature.key_id, '')}")
    canonical_hash = sha256(_bytes(_canonical_request(request, signature.signed_headers))).hexdigest()
    for part in (*signature.scope.split("/"), f"{ALGORITHM}\n{date}\n{signature.scope}\n{canonical_hash}"):
        key = hmac.digest(key, _bytes(part), "sha256")
    if not hmac.compare_digest(key.hex(), signature.digest) or signature.key_id not in secrets:
        raise ApiError(403, "The access key is unknown, or the signature does not match the request.")


def _check_date(date: str, now: datetime) -> None:
    try:
        signed_at = datetime.strptime(date if _DATE.fullmatch(date) else "", "%Y%m%dT%H%M%SZ")  # noqa: DTZ007
    except ValueError:
        raise ApiError(403, "A signed request needs X-Amz-Date, such as 20260302T081500Z.") from None
    if abs((now - signed_at.replace(tzinfo=UTC)).total_seconds()) > _SKEW_MINUTES * 60:
        raise ApiError(
            403, f"X-Amz-Date is over {_SKEW_MINUTES} minutes from the server's time, {now:%Y%m%dT%H%M%SZ}."
        )


def _check_scope(signature: Signature, date: str) -> None:
    if not re.fullmatch(rf"{date[:8]}/[^/]+/datazone/aws4_request", signature.scope):
        raise ApiError(403, f"The credential's scope must be {date[:8]}/<region>/datazone/aws4_request.")
    if not {"host", "x-amz-date"} <= set(signature.signed_headers.lower().split(";")):
        raise ApiError(403, "SignedHeaders must include host and x-amz-date.")


def _canonical_request(request: Received, signed_headers: str) -> str:
    path, _, query = request.target.partition("?")
    pairs = (pair.partition("=") for pair in query.split("&") if pair)
    parameters = sorted((_encoded_anew(name), _encoded_anew(value)) for name, _, value in pairs)
    parts = (
        request.method,
        quote(_bytes(path)),
        "&".join(f"{name}={value}" for name, value in parameters),
        "".join(f"{name.lower()}:{request.header(name)}\n" for name in signed_headers.split(";")),
        signed_headers,
        request.body_hash,
    )
    return "\n".join(parts)


def _encoded_anew(text: str) -> str:
    return quote(unquote_to_bytes(_bytes(text)), safe="")


def _bytes(text: str) -> bytes:
    """The bytes as they arrived: aiohttp decodes them with this error handler."""
    return text.encode(errors="surrogateescape")
