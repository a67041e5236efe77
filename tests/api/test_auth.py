import asyncio
import base64
import hmac
import json
import time

import jwt
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from structlog.testing import capture_logs

from wakeline_api import jwks
from wakeline_api.auth import Authenticator, Principal, TokenRefused
from wakeline_api.jwks import KeysUnavailable
from wakeline_api.tokens import issue_token
from wakeline_schemas.errors import WakelineError
from wakeline_schemas.settings import Settings

SECRET = "a secret for tests, long enough for every HMAC algorithm there is"
RSA_KEY = rsa.generate_private_key(65537, 2048)
NEXT_RSA_KEY = rsa.generate_private_key(65537, 2048)


def settings(**values):
    # Defaults are spelled out so that the developer's own environment cannot leak in.
    return Settings(
        **{
            name: field.get_default(call_default_factory=True)
            for name, field in Settings.model_fields.items()
        }
        | values
    )


def claims(**changes):
    values = {"sub": "ada", "scope": "read", "exp": time.time() + 600} | changes
    return {name: value for name, value in values.items() if value is not None}


def own_token(**changes):
    return "Bearer " + jwt.encode(claims(**changes), SECRET, "HS256")


def provider_token(key=RSA_KEY, kid="first", algorithm="RS256", **changes):
    return "Bearer " + jwt.encode(claims(**changes), key, algorithm, headers={"kid": kid} if kid else None)


def public_jwk(key=RSA_KEY, kid="first", algorithm="RS256", **members):
    return (
        jwt.get_algorithm_by_name(algorithm).to_jwk(key.public_key(), as_dict=True) | {"kid": kid} | members
    )


def handmade_token(header, secret=b""):
    """For tokens that PyJWT refuses to make."""

    def encoded(raw):
        return base64.urlsafe_b64encode(raw).rstrip(b"=")

    signed = b".".join(encoded(json.dumps(part).encode()) for part in (header, claims()))
    signature = hmac.digest(secret, signed, "sha256") if secret else b""
    return "Bearer " + (signed + b"." + encoded(signature)).decode()


class Provider:
    def __init__(self):
        self.keys = [public_jwk()]
        self.fault = None
        self.fetches = 0
        self.url = None

    async def serve(self, request):
        self.fetches += 1
        if self.fault == "silent":
            await asyncio.Event().wait()
        if self.fault == "error":
            return web.json_response({"keys": []}, status=500)
        if self.fault == "html":
            return web.Response(text="<h1>Maintenance</h1>")
        if self.fault == "other json":
            return web.json_response({"error": "maintenance"})
        if self.fault == "huge":
            return web.json_response({"keys": [], "padding": "x" * jwks.MAX_DOCUMENT_BYTES})
        return web.json_response({"keys": self.keys})


@pytest.fixture
async def provider():
    provider = Provider()
    app = web.Application()
    app.router.add_get("/keys", provider.serve)
    async with TestServer(app, host="127.0.0.1") as server:
        provider.url = str(server.make_url("/keys"))
        yield provider


@pytest.fixture
async def authenticator():
    made = []

    def make(**values):
        made.append(Authenticator(settings(**values)))
        return made[-1]

    yield make
    for each in made:
        await each.close()


@pytest.fixture
def no_pause(monkeypatch):
    monkeypatch.setattr(jwks, "REFETCH_PAUSE_SECONDS", 0)


@pytest.mark.parametrize(
    ("held", "allowed"),
    [
        ("browse", {"browse"}),
        ("read", {"browse", "read"}),
        ("write", {"write"}),
        ("admin", {"browse", "read", "write", "admin"}),
    ],
)
def test_admin_includes_all_scopes_and_read_includes_browse(held, allowed):
    principal = Principal("ada", frozenset({held}))
    assert {scope for scope in ("browse", "read", "write", "admin") if principal.may(scope)} == allowed


@pytest.mark.parametrize(
    "values",
    [
        {},
        {"jwt_issuer": "https://id.example", "jwt_audience": "lineage"},
        {"jwt_scope_claim": "realm_access.roles", "jwt_scope_map": {"viewer": "read"}},
    ],
)
async def test_an_issued_token_is_accepted_under_the_same_settings(authenticator, values):
    token = issue_token(settings(jwt_secret=SECRET, **values), ["read", "write"], 600, "ada")
    principal = await authenticator(jwt_secret=SECRET, **values).authenticate(f"bearer {token}")
    assert principal == Principal("ada", frozenset({"read", "write"}))


def test_no_token_is_issued_without_a_secret():
    with pytest.raises(WakelineError, match="WAKELINE_JWT_SECRET"):
        issue_token(settings(), ["read"], 600, "ada")


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({}, "WAKELINE_JWT_SECRET or WAKELINE_JWKS_URL"),
        ({"jwks_url": "keys.json"}, "WAKELINE_JWKS_URL"),
        ({"jwt_secret": "-----BEGIN PUBLIC KEY-----\nAAAA\n-----END PUBLIC KEY-----"}, "WAKELINE_JWT_SECRET"),
    ],
)
def test_settings_that_can_check_no_token_are_refused_at_the_start(values, named):
    with pytest.raises(WakelineError, match=named):
        Authenticator(settings(**values))


async def test_a_short_secret_works_with_one_warning_that_does_not_show_it(authenticator):
    with capture_logs() as logs:
        checker = authenticator(jwt_secret="hunter2")
        token = issue_token(settings(jwt_secret="hunter2"), ["read"], 600, "ada")
        assert (await checker.authenticate(f"Bearer {token}")).may("read")
    assert [entry["log_level"] for entry in logs] == ["warning"]
    assert "hunter2" not in str(logs)


@pytest.mark.parametrize(
    "header",
    [None, "", "Bearer", "Basic YTpi", "Bearer a b", "Bearer a.b.c", "Bearer \udcff.\u00e9.c", "Bearer ..."],
    ids=ascii,
)
async def test_a_header_without_a_token_is_refused(authenticator, header):
    with pytest.raises(TokenRefused):
        await authenticator(jwt_secret=SECRET).authenticate(header)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"exp": None}, "`exp`"),
        ({"exp": 1}, "expired"),
        ({"exp": "never"}, "malformed"),
        ({"exp": [1]}, "malformed"),
        ({"exp": float("inf")}, "malformed"),
        ({"nbf": 2**33}, "not valid yet"),
        ({"iss": "https://id"}, "issuer"),
        ({"iss": None}, "`iss`"),
        ({"aud": "billing"}, "audience"),
        ({"aud": None}, "`aud`"),
    ],
)
async def test_a_wrong_claim_is_refused_with_its_reason(authenticator, changes, reason):
    checker = authenticator(jwt_secret=SECRET, jwt_issuer="https://id.example", jwt_audience="lineage")
    right = {"iss": "https://id.example", "aud": ["lineage", "other"]}
    assert (await checker.authenticate(own_token(**right))).may("read")
    with pytest.raises(TokenRefused, match=reason):
        await checker.authenticate(own_token(**right | changes))


async def test_clock_skew_excuses_an_early_token_but_not_an_expired_one(authenticator):
    checker = authenticator(jwt_secret=SECRET)
    assert (await checker.authenticate(own_token(iat=time.time() + 20, nbf=time.time() + 20))).may("read")
    with pytest.raises(TokenRefused, match="expired"):
        await checker.authenticate(own_token(exp=time.time() - 1))


async def test_a_token_that_was_accepted_still_expires(authenticator, monkeypatch):
    checker, ends = authenticator(jwt_secret=SECRET), time.time() + 600
    token = own_token(exp=ends)
    assert await checker.authenticate(token) == await checker.authenticate(token)
    monkeypatch.setattr(time, "time", lambda: ends)
    with pytest.raises(TokenRefused, match="expired"):
        await checker.authenticate(token)


async def test_issuer_and_audience_are_free_unless_set(authenticator):
    assert (await authenticator(jwt_secret=SECRET).authenticate(own_token(iss="any", aud="any"))).may("read")


@pytest.mark.parametrize(
    ("claim", "content", "scopes"),
    [
        ("scope", {"scope": "openid read  write"}, {"read", "write"}),
        ("scope", {"scope": "read,write"}, {"read", "write"}),
        ("scope", {"scope": ["read", 7, {"admin": True}]}, {"read"}),
        ("scope", {"scope": {"admin": True}}, set()),
        ("scope", {"scope": None}, set()),
        ("scp", {"scp": "write"}, {"write"}),
        ("realm.roles", {"realm": {"roles": ["write"]}}, {"write"}),
        ("realm.roles", {"realm": "admin"}, set()),
        ("realm.roles", {"realm.roles": ["write"], "realm": {"roles": ["admin"]}}, {"write"}),
    ],
)
async def test_scopes_come_from_the_configured_claim(authenticator, claim, content, scopes):
    checker = authenticator(jwt_secret=SECRET, jwt_scope_claim=claim)
    assert (await checker.authenticate(own_token(**content))).scopes == scopes


@pytest.mark.parametrize(
    ("roles", "scopes"),
    [(["Viewer"], {"read"}), (["Data Engineer", "Other"], {"read", "write"}), (["admin"], set())],
)
async def test_with_a_map_only_mapped_values_of_a_provider_count(authenticator, provider, roles, scopes):
    scope_map = {"Viewer": "read", "Data Engineer": ["read", "write"]}
    checker = authenticator(jwks_url=provider.url, jwt_scope_claim="roles", jwt_scope_map=scope_map)
    assert (await checker.authenticate(provider_token(roles=roles))).scopes == scopes


@pytest.mark.parametrize(
    ("algorithm", "key"),
    [
        ("RS256", RSA_KEY),
        ("PS384", RSA_KEY),
        ("ES256", ec.generate_private_key(ec.SECP256R1())),
        ("ES512", ec.generate_private_key(ec.SECP521R1())),
        ("EdDSA", ed25519.Ed25519PrivateKey.generate()),
    ],
)
async def test_a_provider_may_sign_with_any_usual_algorithm(authenticator, provider, algorithm, key):
    provider.keys = [public_jwk(key, algorithm=algorithm)]
    principal = await authenticator(jwks_url=provider.url).authenticate(
        provider_token(key, algorithm=algorithm)
    )
    assert principal == Principal("ada", frozenset({"read"}))


async def test_a_secret_and_a_provider_work_side_by_side(authenticator, provider):
    checker = authenticator(jwt_secret=SECRET, jwks_url=provider.url)
    assert (await checker.authenticate(own_token())).may("read")
    assert provider.fetches == 0
    assert (await checker.authenticate(provider_token())).may("read")


@pytest.mark.parametrize("secret", [SECRET, None], ids=["with a secret", "without"])
async def test_a_token_cannot_choose_how_it_is_checked(authenticator, provider, secret):
    provider.keys = [public_jwk(alg="RS256"), {"kty": "oct", "kid": "shared", "k": "c2hhcmVk"}]
    public_pem = RSA_KEY.public_key().public_bytes(
        serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    )
    checker = authenticator(jwt_secret=secret, jwks_url=provider.url)
    for token in (
        handmade_token({"alg": "none"}),
        handmade_token({"alg": ["HS256"]}, SECRET.encode()),
        handmade_token({"alg": "HS256", "kid": "first"}, public_pem),
        handmade_token({"alg": "HS256", "kid": "shared"}, b"shared"),
        handmade_token({"alg": "RS256", "kid": "first"}, SECRET.encode()),
        handmade_token({"alg": "ES256", "kid": "first"}, SECRET.encode()),
        provider_token(SECRET, algorithm="HS512"),
        provider_token(algorithm="PS256"),
        provider_token(NEXT_RSA_KEY),
    ):
        with pytest.raises(TokenRefused):
            await checker.authenticate(token)


async def test_a_providers_token_is_refused_where_only_a_secret_is_set(authenticator):
    with pytest.raises(TokenRefused, match="algorithm"):
        await authenticator(jwt_secret=SECRET).authenticate(provider_token())


async def test_a_token_without_a_key_id_is_tried_against_every_key(authenticator, provider):
    provider.keys = [public_jwk(NEXT_RSA_KEY, "second"), public_jwk()]
    assert (await authenticator(jwks_url=provider.url).authenticate(provider_token(kid=None))).may("read")


async def test_unusable_keys_do_not_spoil_the_set(authenticator, provider):
    broken = [7, {}, {"kty": []}, {"kty": "RSA", "n": 5, "e": "AQAB"}]
    provider.keys = [*broken, public_jwk(NEXT_RSA_KEY, "second", use="enc"), public_jwk()]
    checker = authenticator(jwks_url=provider.url)
    assert (await checker.authenticate(provider_token())).may("read")
    with pytest.raises(TokenRefused):
        await checker.authenticate(provider_token(NEXT_RSA_KEY, "second"))


async def test_known_keys_are_not_fetched_again(authenticator, provider, no_pause):
    checker = authenticator(jwks_url=provider.url)
    for _ in range(3):
        await checker.authenticate(provider_token())
    assert provider.fetches == 1


async def test_a_rotated_key_works_at_its_first_use(authenticator, provider, no_pause):
    checker = authenticator(jwks_url=provider.url)
    await checker.authenticate(provider_token())
    provider.keys = [public_jwk(NEXT_RSA_KEY, "second")]
    assert (await checker.authenticate(provider_token(NEXT_RSA_KEY, "second"))).may("read")
    with pytest.raises(TokenRefused):
        await checker.authenticate(provider_token())


async def test_unknown_key_ids_share_one_fetch(authenticator, provider, monkeypatch):
    monkeypatch.setattr(jwks, "REFETCH_PAUSE_SECONDS", 3600)
    checker = authenticator(jwks_url=provider.url)
    attempts = [checker.authenticate(provider_token(kid=f"unknown-{n}")) for n in range(20)]
    outcomes = await asyncio.gather(*attempts, return_exceptions=True)
    assert {type(outcome) for outcome in outcomes} == {TokenRefused}
    assert provider.fetches == 1


async def test_a_withdrawn_key_stops_working(authenticator, provider, no_pause, monkeypatch):
    monkeypatch.setattr(jwks, "REFRESH_SECONDS", 0.02)
    checker = authenticator(jwks_url=provider.url)
    token = provider_token()
    await checker.authenticate(token)
    provider.keys = []
    with pytest.raises(TokenRefused):
        async with asyncio.timeout(60):
            while await checker.authenticate(token):
                await asyncio.sleep(0.02)


@pytest.mark.parametrize("fault", ["error", "html", "other json", "huge", "silent"])
async def test_a_provider_outage_keeps_the_last_keys(authenticator, provider, no_pause, monkeypatch, fault):
    checker = authenticator(jwks_url=provider.url)
    await checker.authenticate(provider_token())
    provider.fault = fault
    if fault == "silent":
        monkeypatch.setattr(jwks, "FETCH_TIMEOUT_SECONDS", 0.1)
    with capture_logs() as logs, pytest.raises(TokenRefused):
        await checker.authenticate(provider_token(kid="unknown"))
    assert [entry["keys_kept"] for entry in logs] == [1]
    assert (await checker.authenticate(provider_token())).may("read")


async def test_tokens_are_undecided_until_the_provider_first_answers(authenticator, provider, no_pause):
    checker = authenticator(jwks_url=provider.url + "?key=hunter2")
    provider.fault = "error"
    with capture_logs() as logs, pytest.raises(KeysUnavailable):
        await checker.authenticate(provider_token())
    assert logs
    assert "hunter2" not in str(logs)
    provider.fault = None
    assert (await checker.authenticate(provider_token())).may("read")


GROUPS = {"jwt_namespaces_claim": "org.groups"}
MAPPED = GROUPS | {"jwt_namespaces_map": {"A": ["team-a*", "shared"], "Platform": "*"}}


@pytest.mark.parametrize(
    ("values", "content", "of_provider", "of_own"),
    [
        ({}, {"namespaces": ["unrelated"]}, None, None),
        ({}, {"wakeline_namespaces": ["a b"]}, ("a b",), ("a b",)),
        ({}, {"wakeline_namespaces": 7}, (), ()),
        (GROUPS, {"org": {"groups": "a* b"}}, ("a*", "b"), ("a*", "b")),
        (GROUPS, {}, (), None),
        (MAPPED, {"org": {"groups": ["A", "*"]}}, ("team-a*", "shared"), ("team-a*", "shared")),
        (MAPPED, {"org": {"groups": ["A", "Platform"]}}, None, None),
        (MAPPED, {"org": {"groups": ["B"]}}, (), ()),
        (MAPPED, {"wakeline_namespaces": ["b"]}, (), ("b",)),
    ],
)
async def test_namespaces_come_from_the_claim(authenticator, provider, values, content, of_provider, of_own):
    checker = authenticator(jwt_secret=SECRET, jwks_url=provider.url, **values)
    assert (await checker.authenticate(provider_token(**content))).namespaces == of_provider
    assert (await checker.authenticate(own_token(**content))).namespaces == of_own
