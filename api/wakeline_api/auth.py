"""From an `Authorization` header to who is calling and what they may do."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any, get_args

import jwt
import structlog
from cachetools import LRUCache

from wakeline_api.jwks import PROVIDER_ALGORITHMS, KeysUnavailable, ProviderKeys
from wakeline_api.tokens import NAMESPACES_CLAIM, SECRET_ALGORITHM, digest_of, previous_secret, signing_secret
from wakeline_schemas.confinement import Patterns, confinement_to
from wakeline_schemas.errors import WakelineError
from wakeline_schemas.limits import MAX_TOKEN_BYTES, MIB
from wakeline_schemas.settings import Scope, Settings

__all__ = ["Authenticator", "KeysUnavailable", "Principal", "TokenRefused"]

MIN_SECRET_BYTES = 32
CLOCK_SKEW_SECONDS = 60

_MALFORMED = "The token is malformed."

log = structlog.get_logger()


class TokenRefused(Exception):
    """Its text quotes nothing from the token or the settings, so it is safe to return."""


@dataclass(frozen=True, slots=True)
class Principal:
    subject: str
    scopes: frozenset[str]
    namespaces: Patterns | None = None  # where it may write and retire; None: anywhere
    token_digest: bytes | None = field(default=None, compare=False)

    def may(self, scope: str) -> bool:
        is_included = "admin" in self.scopes or (scope == "browse" and "read" in self.scopes)
        return is_included or scope in self.scopes


@dataclass(frozen=True, slots=True)
class SignedToken:
    digest: bytes
    subject: str
    expiry_seconds: float


class Authenticator:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._secret = signing_secret(settings)
        self._secrets = [each for each in (self._secret, previous_secret(settings)) if each is not None]
        self._provider = _provider_keys(settings)
        if self._secret is None and self._provider is None:
            raise WakelineError("The API cannot check tokens. Set WAKELINE_JWT_SECRET or WAKELINE_JWKS_URL.")
        if self._secret is not None and len(self._secret) < MIN_SECRET_BYTES:
            log.warning(f"WAKELINE_JWT_SECRET is easy to guess; use at least {MIN_SECRET_BYTES} random bytes")

        # With a mistyped id, the key that was meant would write anywhere.
        if not settings.aws_key_namespaces.keys() <= settings.aws_secrets().keys():
            raise WakelineError(
                "WAKELINE_AWS_KEY_NAMESPACES has an id that is in neither WAKELINE_AWS_KEYS nor _WRITE_KEYS."
            )

        plain = {scope: [scope] for scope in get_args(Scope)}
        mapped = {
            value: [scopes] if isinstance(scopes, str) else scopes
            for value, scopes in settings.jwt_scope_map.items()
        }
        self._own_tokens = LRUCache[str, tuple[Principal, float, int]](MIB, itemgetter(2))
        self._own_grants = plain | mapped
        # A provider's "admin" role may be meant for another application, so a map is the whole list.
        self._provider_grants = mapped or plain

    async def authenticate(self, authorization_header: str | None) -> Principal:
        token = _bearer_token(authorization_header)
        if (known := self._own_tokens.get(token)) and time.time() < known[1]:
            return known[0]
        algorithm, key_id = _algorithm_and_key_id(token)
        claims = _verified_claims(token, algorithm, await self._keys_for(algorithm, key_id), self._decode)
        grants = self._own_grants if algorithm == SECRET_ALGORITHM else self._provider_grants
        values = _values(_claim(claims, self._settings.jwt_scope_claim))
        principal = Principal(
            subject=str(claims.get("sub") or ""),
            scopes=frozenset(scope for value in values for scope in grants.get(value, ())),
            namespaces=self._namespaces(claims, is_own=algorithm == SECRET_ALGORITHM),
            token_digest=digest_of(token),
        )
        if algorithm == SECRET_ALGORITHM:  # a provider may withdraw its key, but our secret stays
            self._own_tokens[token] = (principal, claims["exp"], 500 + len(token))
        return principal

    async def identify(self, token: str) -> SignedToken:
        """Any token that a known key has signed, also one that is not valid yet or no longer."""
        algorithm, key_id = _algorithm_and_key_id(token)
        claims = _verified_claims(token, algorithm, await self._keys_for(algorithm, key_id), _decode_signed)
        return SignedToken(digest_of(token), str(claims.get("sub") or ""), claims["exp"])

    async def close(self) -> None:
        if self._provider is not None:
            await self._provider.close()

    def _namespaces(self, claims: Mapping[str, object], *, is_own: bool) -> Patterns | None:
        name, mapping = self._settings.jwt_namespaces_claim, self._settings.jwt_namespaces_map
        if NAMESPACES_CLAIM in claims and (is_own or name is None):
            return confinement_to(_values(claims[NAMESPACES_CLAIM]))
        # A provider's token that lacks the claim gets no namespace: it may have had too many groups to list.
        if name is None or ((claim := _claim(claims, name)) is None and is_own):
            return None
        values = _values(claim)
        return confinement_to([p for value in values for p in mapping.get(value, ())] if mapping else values)

    async def _keys_for(self, algorithm: str, key_id: str | None) -> list[Any]:
        if algorithm == SECRET_ALGORITHM and self._secrets:
            return self._secrets
        if algorithm in PROVIDER_ALGORITHMS and self._provider is not None:
            return await self._provider.matching(key_id, algorithm)
        raise TokenRefused("The token's signing algorithm is not accepted.")

    def _decode(self, token: str, algorithm: str, key: Any) -> dict[str, Any]:
        claims: dict[str, Any] = jwt.decode(
            token,
            key,
            algorithms=[algorithm],
            issuer=self._settings.jwt_issuer,
            audience=self._settings.jwt_audience,
            leeway=CLOCK_SKEW_SECONDS,
            options={
                "require": ["exp"],
                "verify_aud": self._settings.jwt_audience is not None,
                "verify_sub": False,
            },
        )
        # The leeway is for a fresh token from a clock that runs ahead; it must not extend a token's life.
        if claims["exp"] <= time.time():
            raise jwt.ExpiredSignatureError
        return claims


def _verified_claims(
    token: str, algorithm: str, keys: list[Any], decode: Callable[[str, str, Any], dict[str, Any]]
) -> dict[str, Any]:
    for key in keys:
        try:
            return decode(token, algorithm, key)
        except jwt.InvalidSignatureError:
            continue
        except (jwt.PyJWTError, TypeError, ValueError, OverflowError) as error:
            raise TokenRefused(_reason(error)) from None
    raise TokenRefused("The token is not signed by a known key.")


def _decode_signed(token: str, algorithm: str, key: Any) -> dict[str, Any]:
    jwt.PyJWS().decode(token, key, algorithms=[algorithm])
    claims = jwt.decode(token, options={"verify_signature": False, "require": ["exp"]})
    return claims | {"exp": math.ceil(claims["exp"])}


def _provider_keys(settings: Settings) -> ProviderKeys | None:
    if settings.jwks_url is None:
        return None
    if not settings.jwks_url.lower().startswith(("https://", "http://")):
        raise WakelineError("WAKELINE_JWKS_URL is not an HTTP URL. Set it to the provider's `jwks_uri`.")
    return ProviderKeys(settings.jwks_url)


def _bearer_token(header: str | None) -> str:
    match (header or "").split():
        case [scheme, token] if scheme.lower() == "bearer":
            if len(token) > MAX_TOKEN_BYTES:
                raise TokenRefused(
                    f"The token is over {MAX_TOKEN_BYTES // 1024} KiB. Have the provider list fewer groups."
                )
            return token
    raise TokenRefused("Send a token as `Authorization: Bearer <JWT>`.")


def _algorithm_and_key_id(token: str) -> tuple[str, str | None]:
    try:
        header = jwt.get_unverified_header(token)
    except (jwt.PyJWTError, ValueError, RecursionError):
        raise TokenRefused(_MALFORMED) from None
    return str(header.get("alg")), header.get("kid")


def _reason(error: Exception) -> str:
    match error:
        case jwt.ExpiredSignatureError():
            return "The token has expired."
        case jwt.ImmatureSignatureError():
            return "The token is not valid yet."
        case jwt.MissingRequiredClaimError():
            return f"The token has no `{error.claim}` claim."
        case jwt.InvalidIssuerError():
            return "The token comes from another issuer."
        case jwt.InvalidAudienceError():
            return "The token is meant for another audience."
    return _MALFORMED


def _claim(claims: Mapping[str, object], name: str) -> object:
    # The exact name comes first because some providers name their claims by URL, dots included.
    if name in claims:
        return claims[name]
    value: object = claims
    for step in name.split("."):
        value = value.get(step) if isinstance(value, Mapping) else None
    return value


def _values(claim: object) -> list[str]:
    if isinstance(claim, str):
        return claim.replace(",", " ").split()
    if isinstance(claim, list):
        return [value for value in claim if isinstance(value, str)]
    return []
