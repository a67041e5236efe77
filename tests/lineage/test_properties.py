"""Laws over generated input. The seeds are fixed, so a run is repeatable."""

import json
from unittest.mock import patch

from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from tests.support.events import encode
from tests.support.parsing import parsed_event_of
from tests.support.rich_event import rich_event
from wakeline_lineage.parse.messages import split_message
from wakeline_lineage.structure import decode_structure, encode_structure
from wakeline_schemas import jsontext

thorough = settings(max_examples=150, deadline=None, database=None, suppress_health_check=list(HealthCheck))

# What the fast path takes: no lone surrogates, and integers within 64 bits.
strings = st.builds(json.dumps, st.text(max_size=6), ensure_ascii=st.booleans())
numbers = st.from_regex(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]{1,25})?([eE][-+]?[0-9]{1,3})?", fullmatch=True)
json_texts = st.recursive(
    strings | numbers | st.sampled_from(["true", "false", "null", "-0"]),
    lambda inner: (
        st.lists(inner, max_size=4).map(lambda items: f"[{' , '.join(items)}]")
        | st.lists(st.tuples(strings, inner).map(": ".join), max_size=4).map(
            lambda items: f"{{{','.join(items)}}}"
        )
    ),
    max_leaves=10,
)

ODD_VALUES = [
    *(None, True, 0, 1.5, 10**30, float("nan"), "", "\0", "\ud800", "JOB", "DATASET", "x://a:b@c"),
    *([], [None], [[]], [{}], {}, {"\ud800": {}}, {"_deleted": True}, {"namespace": "", "name": "\udfff"}),
]
EVENT = encode(rich_event())


def places_in(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places_in(value[key])


def assert_is_parsed(raw):
    parsed = parsed_event_of(raw)
    assert (parsed.failure is None) != (parsed.derived is None)
    if parsed.failure:
        assert parsed.failure.code != "INTERNAL", parsed.trace
    else:
        assert encode_structure(decode_structure(parsed.derived.encoded)) == parsed.derived.encoded


@seed(1)
@thorough
@given(json_texts)
def test_the_fast_and_the_exact_path_give_the_same_canonical_text(text):
    with patch.object(jsontext, "_load_exactly", side_effect=AssertionError("left the fast path")):
        fast = jsontext.parse(text.encode())
    with patch.object(jsontext, "_fast_decoder", **{"decode.side_effect": ValueError}):
        exact = jsontext.parse(text.encode())
    assert fast.canonical == exact.canonical
    assert jsontext.parse(fast.canonical).canonical == fast.canonical
    assert jsontext.parse(jsontext.dumps(fast.value)).canonical == fast.canonical


fragments = st.sampled_from(
    [*(bytes([byte]) for byte in b'[]{}",:\\1e-'), b"[" * 300, b"]" * 300, b"\\ud800"]
)
noise = st.lists(fragments | st.binary(max_size=8), max_size=12).map(b"".join)


@seed(2)
@thorough
@given(noise, st.integers(0, len(EVENT)), st.integers(0, 20))
def test_any_bytes_are_processed_or_failed(raw, start, length):
    for message in (raw, b"[" + raw + b"]", EVENT[:start] + raw + EVENT[start + length :]):
        for element in split_message(message):
            assert_is_parsed(element)


@seed(3)
@thorough
@given(st.data())
def test_any_mutated_event_is_processed_or_failed(data):
    event = json.loads(EVENT)
    for _ in range(data.draw(st.integers(1, 5))):
        places = list(places_in(event))
        holder, key = places[data.draw(st.integers(0, len(places) - 1))]
        donor, donor_key = places[data.draw(st.integers(0, len(places) - 1))]
        value = data.draw(st.sampled_from(ODD_VALUES) | st.just(donor[donor_key]) | st.text())
        if data.draw(st.booleans()):
            holder[key] = json.loads(json.dumps(value))
        else:
            del holder[key]
    assert_is_parsed(encode(event))


def test_any_odd_value_in_any_one_place_is_processed_or_failed():
    event = json.loads(EVENT)
    for holder, key in list(places_in(event)):
        original = holder[key]
        for value in ODD_VALUES:
            holder[key] = value
            assert_is_parsed(encode(event))
        holder[key] = original
