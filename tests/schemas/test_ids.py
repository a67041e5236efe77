"""Ids are a stored format. The literals came from hashlib alone, as docs/architecture.md describes."""

import pytest

from wakeline_lineage.parse.parser import event_id_of
from wakeline_schemas import ids, jsontext

JOB, DATASET = ids.asset_key("job", "shop", "load"), ids.asset_key("dataset", "shop", "load")


@pytest.mark.parametrize(
    ("text", "canonical", "event_id"),
    [
        (
            '{ "b": [true, null], "a": 1 }',
            '{"a":1,"b":[true,null]}',
            "evt-1cc69c7f-a236-86ca-aec3-ee70d24390a6",
        ),
        (
            "[1.50, 1.0, 100e-2, -0.0, 1E+400, 0.1000000000000000000001]",
            "[15e-1,1e0,1e0,-0e0,1e400,1000000000000000000001e-22]",
            "evt-259d4f7b-4b2a-821e-b39c-6da74685ac5b",
        ),
        (
            "[18446744073709551616, -9223372036854775809, -0]",
            "[18446744073709551616,-9223372036854775809,0]",
            "evt-e88cf023-ce3c-8db8-8309-54456038946c",
        ),
        (
            '{"\\ud83d\\ude00": "\\u00e9\\/", "\\u65e5": "\\u0000\\u000a"}',
            '{"日":"\\u0000\\n","😀":"é/"}',
            "evt-6abdac43-76e6-8c07-ae6a-d805eb81b224",
        ),
        ('["\\uD800", "é"]', '["\\ud800","é"]', "evt-5594365e-d2b6-8598-852b-a0f1141d6568"),
    ],
)
def test_an_event_id_is_the_hash_of_its_canonical_json(text, canonical, event_id):
    assert jsontext.parse(text.encode()).canonical == canonical.encode()
    assert event_id_of(text.encode()) == event_id_of(jsontext.BOM + text.encode()) == event_id
    assert ids.event_id(ids.parse_event_id(event_id)) == event_id


def test_what_is_not_json_is_hashed_as_bytes():
    assert event_id_of(b"not json") == "evt-40c58e96-e5e4-8c89-a077-42592283b995"
    assert event_id_of(b"not json ") != event_id_of(b"not json")


def test_a_null_key_or_a_fraction_makes_another_event():
    assert len(set(map(event_id_of, [b'{"a":1}', b'{"a":1.0}', b'{"a":1,"b":null}', b'{"a":"1"}']))) == 4


@pytest.mark.parametrize(
    ("identity", "asset_id"),
    [
        (("job", "shop", "load"), "asset-da53bffddf4a77f070eac41e6245fde0"),
        (("dataset", "shop", "load"), "asset-7c7c478e988e0c59e3ae21111bb91bf1"),
        (("dataset", "a.b", "c"), "asset-799a294d46a03faba946a06cf799f8e0"),
        (("dataset", "a", "b.c"), "asset-ce62ab683ac9c9da07ef8d149a60aefd"),
        (("dataset", "é😀", "日本"), "asset-912b00a84c5191cb9e94f17debd6920d"),
        (("dataset", "", "\ud800\x00"), "asset-14676b1a67aaf0b7b71647a84a4d52d4"),
    ],
)
def test_asset_ids_never_change(identity, asset_id):
    key = ids.asset_key(*identity)
    assert (ids.public_id("asset", key), ids.parse_public_id("asset", asset_id)) == (asset_id, key)


def test_relation_ids_never_change():
    key = ids.relation_key("writes", JOB, DATASET)
    assert ids.public_id("relation", key) == "relation-2955f67dda41a201373059c4d9d066d7"


@pytest.mark.parametrize(
    ("written", "run_id"),
    [
        ("0190A3C2-7B1E-7C3D-9F4A-5B6C7D8E9F0A", "run-95f6a4c4970dfb52ff65a86b86030a1c"),
        ("Nightly-é\ud800", "run-98267fde2a02b442c2a033301e07bb46"),
    ],
)
def test_run_ids_never_change_and_only_a_uuid_ignores_case(written, run_id):
    assert ids.public_id("run", ids.run_key(JOB, ids.comparable_run_id(written))) == run_id


@pytest.mark.parametrize("text", ["", "asset-", "asset-" + "g" * 32, "run-" + "0" * 32, "evt-1"])
def test_a_malformed_id_names_nothing(text):
    assert (ids.parse_public_id("asset", text), ids.parse_event_id(text)) == (None, None)
