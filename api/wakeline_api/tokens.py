"""Tokens signed with our own secret."""

import hashlib
import math
import secrets
import time
import warnings
from collections.abc import Iterable

import jwt
from jwt.algorithms import HMACAlgorithm
from pydantic import SecretStr

from wakeline_schemas.errors import WakelineError
from wakeline_schemas.settings import Settings

SECRET_ALGORITHM = "HS256"
NAMESPACES_CLAIM = "wakeline_namespaces"


def signing_secret(settings: Settings) -> bytes | None:
    return _as_key(settings.jwt_secret, "WAKELINE_JWT_SECRET")


def previous_secret(settings: Settings) -> bytes | None:
    return _as_key(settings.jwt_previous_secret, "WAKELINE_JWT_PREVIOUS_SECRET")


def digest_of(token: str) -> bytes:
    """Of the signed part alone, because one signature can be written in several ways."""
    return hashlib.sha256(token.rpartition(".")[0].encode()).digest()


def _as_key(secret: SecretStr | None, setting: str) -> bytes | None:
    if secret is None:
        return None
    # The API logs a short secret once; PyJWT would repeat it outside the log's format.
    warnings.filterwarnings("ignore", message="The HMAC key is")
    try:
        return HMACAlgorithm(HMACAlgorithm.SHA256).prepare_key(secret.get_secret_value())
    except jwt.InvalidKeyError:
        raise WakelineError(
            f"{setting} looks like a key file. Use random text; public keys go by WAKELINE_JWKS_URL."
        ) from None


def issue_token(
    settings: Settings,
    scopes: Iterable[str],
    ttl_seconds: float,
    subject: str,
    namespaces: Iterable[str] | None = None,
) -> str:
    secret = signing_secret(settings)
    if secret is None:
        raise WakelineError("WAKELINE_JWT_SECRET is not set. Set it to the API's secret to sign a token.")
    now = time.time()
    claims: dict[str, object] = {
        settings.jwt_scope_claim: " ".join(scopes),
        "sub": subject,
        "jti": secrets.token_urlsafe(9),  # or a replacement issued in the same second would be revoked too
        "iat": math.floor(now),
        "exp": math.ceil(now + ttl_seconds),
    }
    if namespaces is not None:
        claims[NAMESPACES_CLAIM] = list(namespaces)
    if settings.jwt_issuer:
        claims["iss"] = settings.jwt_issuer
    if settings.jwt_audience:
        claims["aud"] = settings.jwt_audience
    return jwt.encode(claims, secret, algorithm=SECRET_ALGORITHM)
