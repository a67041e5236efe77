"""Revoking tokens, rotating the secret and long tokens, with two API processes on one database."""

import asyncio
import json
import secrets
import time
from datetime import UTC, datetime

import jwt
import pytest
import requests

from tests.support.deployment import Deployment
from tests.support.events import encode, facet, run_event
from tests.support.waiting import eventually
from wakeline_api import revocations
from wakeline_api.auth import Principal
from wakeline_api.tokens import issue_token
from wakeline_schemas.errors import WakelineError
from wakeline_schemas.limits import MAX_TOKEN_BYTES, MIB

OLD_SECRET = secrets.token_hex(32)


@pytest.fixture(scope="module")
def stack(services, tmp_path_factory):
    directory = tmp_path_factory.mktemp("revoking")
    with Deployment(services, directory, create_topic=False, kafka_bootstrap=None) as deployment:
        deployment.other = deployment.start_api(wait=False, port=0, jwt_previous_secret=OLD_SECRET)
        deployment.start_api()
        deployment.other.wait_until_ready()
        yield deployment


def ask(api, token, path="me", **options):
    with requests.Session() as session:
        session.trust_env = False
        headers = {"Authorization": f"Bearer {token}"}
        return session.get(f"{api.url}/api/v1/openlineage/{path}", headers=headers, timeout=120, **options)


def signed(secret, **claims):
    return jwt.encode({"scope": "read", "exp": time.time() + 600} | claims, secret, "HS256")


def test_a_revoked_token_ends_in_every_process_with_its_open_streams(stack):
    for _ in range(4):  # more than the sockets between server and reader can hold
        event = run_event(run_facets={"bulk": facet(text="x" * 8 * MIB)})
        assert stack.request("POST", "/api/v1/lineage", data=encode(event)).ok
    token, twin = (issue_token(stack.settings, ["read"], 600, "ada") for _ in range(2))
    cut, whole = (ask(stack.other, each, "events/export", stream=True) for each in (token, twin))
    assert [ask(api, token).status_code for api in (stack.api, stack.other)] == [200, 200]

    result = stack.cli("token", "revoke", token)
    assert result.returncode == 0, result.stderr
    assert ask(stack.api, token).json()["message"] == "The token has been revoked."
    eventually(lambda: ask(stack.other, token).status_code == 401)
    with pytest.raises(requests.exceptions.ChunkedEncodingError):
        len(cut.content)
    assert whole.content.count(b"\n") == 4
    assert ask(stack.other, twin).status_code == 200
    assert ask(stack.api, f"{token}=").status_code == 401  # the same signature, written another way
    assert ask(stack.start_api(port=0), token).status_code == 401
    assert token.split(".")[2] not in stack.api.log + str(list(stack.database.revoked_tokens.find()))


def test_the_secret_alone_is_enough_to_revoke_a_token_from_stdin(stack):
    token = stack.cli("token", "--subject", "grace").stdout
    for _ in range(2):
        result = stack.cli("token", "revoke", "-", "--json", input=token, env={"WAKELINE_TOKEN": None})
        assert (result.returncode, "grace" in result.stdout) == (0, True), result.stderr
    assert ask(stack.api, token.strip()).status_code == 401
    audit = stack.request("GET", "audit", params={"target": json.loads(result.stdout)["id"]})
    assert (audit.json()["total"], token.strip() in audit.text) == (2, False)
    assert audit.json()["entries"][0]["details"] == {"subject": "grace"}


@pytest.mark.parametrize(
    "claims", [{"exp": 1}, {"exp": 10**400}, {"nbf": 2**33}], ids=["over", "endless", "early"]
)
def test_a_token_can_be_revoked_whatever_its_times(stack, claims):
    before = stack.database.revoked_tokens.count_documents({"expires": {"$gt": datetime.now(UTC)}})
    token = signed(stack.settings.jwt_secret.get_secret_value(), **claims)
    assert stack.cli("token", "revoke", token).returncode == 0
    after = stack.database.revoked_tokens.count_documents({"expires": {"$gt": datetime.now(UTC)}})
    assert after - before == (claims != {"exp": 1})


@pytest.mark.parametrize("damage", [lambda token: token[:-4], lambda token: token[5:], lambda _: ""])
def test_a_token_that_was_copied_in_part_does_not_pass_for_revoked(stack, damage):
    result = stack.cli("token", "revoke", damage(stack.token))
    assert result.returncode == 1
    assert "Nothing was revoked" in result.stderr


async def test_a_list_that_cannot_be_refreshed_vouches_for_no_token(monkeypatch):
    class Stored:
        is_silent = False

        async def digests(self):
            if self.is_silent:
                await asyncio.Event().wait()
            return set()

    stored, caller = Stored(), Principal("ada", frozenset(), token_digest=b"digest")
    copy = revocations.Revocations(stored)
    await copy.check(caller)
    stored.is_silent = True
    await copy.check(caller)
    monkeypatch.setattr(revocations, "_TRUSTED_SECONDS", 0)
    monkeypatch.setattr(revocations, "_READ_SECONDS", 0.01)
    with pytest.raises(WakelineError, match="MongoDB"):
        await copy.check(caller)


def test_the_previous_secret_works_only_where_it_is_set(stack):
    assert [ask(api, signed(OLD_SECRET)).status_code for api in (stack.other, stack.api)] == [200, 401]
    assert ask(stack.other, stack.token).status_code == 200
    issued = stack.cli("token", env={"WAKELINE_JWT_PREVIOUS_SECRET": OLD_SECRET}).stdout.strip()
    assert ask(stack.api, issued).status_code == 200


def test_a_token_with_many_groups_works_and_a_longer_one_is_told_why_not(stack):
    secret = stack.settings.jwt_secret.get_secret_value()
    long, too_long, endless = (signed(secret, groups=["g" * 36] * count) for count in (1_200, 1_400, 2_600))
    assert len(long) < MAX_TOKEN_BYTES < len(too_long) < 2 * MAX_TOKEN_BYTES < len(endless)
    assert ask(stack.api, long).status_code == 200
    refusal = ask(stack.api, too_long)
    assert (refusal.status_code, "over 64 KiB" in refusal.json()["message"]) == (401, True)
    refusal = ask(stack.api, endless)
    assert (refusal.status_code, "131072 bytes" in refusal.text) == (400, True)
    assert "LineTooLong" in stack.api.log
    assert "Traceback" not in stack.api.log
    assert endless[:20] not in stack.api.log
