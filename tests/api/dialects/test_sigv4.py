from datetime import UTC, datetime, timedelta
from hashlib import sha256

import pytest
from pydantic import ValidationError

from wakeline_api.datazone.sigv4 import Received, Signature, verify
from wakeline_api.errors import ApiError
from wakeline_schemas.ids import datazone_id, parse_datazone_id, parse_event_id, short_key
from wakeline_schemas.settings import Settings


@pytest.mark.parametrize(
    ("method", "query", "extra", "body", "digest"),
    [
        (
            "GET",
            "?timestampAfter=2026-03-01T00%3A00%3A00Z&maxResults=2",
            {},
            b"",
            "67914338a0f0b84a7571abc71c11139f9554fb317241916537fa1a08ba7172ee",
        ),
        (
            "POST",
            "",
            {"Client-Token": "t1"},
            b"{}",
            "89845080c9a8c4ac1b7802ad845b05a41ff038974bc0d1f6c27709a046bdc03c",
        ),
    ],
)
def test_a_known_signature_holds_for_15_minutes_either_way(method, query, extra, body, digest):
    headers = extra | {"Host": "localhost:8080", "X-Amz-Date": "20260302T081500Z"}
    signature = Signature("id", "20260302/eu-west-1/datazone/aws4_request", ";".join(headers).lower(), digest)
    target = f"/v2/domains/dzd_wakeline/lineage/events{query}"
    request = Received(method, target, headers.items(), sha256(body).hexdigest())

    def verify_after(minutes):
        clock = datetime(2026, 3, 2, 8, 15, tzinfo=UTC) + timedelta(minutes=minutes)
        verify(signature, request, {"id": "example-secret"}, clock)

    for minutes in (-15, 0, 15):
        verify_after(minutes)
    for minutes in (-16, 16):
        with pytest.raises(ApiError, match="15 minutes") as refused:
            verify_after(minutes)
        assert refused.value.status == 403


def test_a_datazone_id_is_the_uuid_in_base_36():
    key = parse_event_id("evt-3f6c1b1e-8a47-5d02-9c3b-52e7d41a90f6")
    assert datazone_id(key) == "vh562snwctuqye"
    assert parse_datazone_id("vh562snwctuqye") == short_key(key)
    assert datazone_id((35).to_bytes(16)) == "0000000000000z"


@pytest.mark.parametrize("keys", ["hunter2", "id:", ":hunter2", "a/b:hunter2", "a:hunter2,a:other"])
def test_malformed_keys_are_refused_without_being_shown(keys):
    with pytest.raises(ValidationError, match="aws_keys") as refused:
        Settings(aws_keys=keys)
    assert "hunter2" not in str(refused.value)
