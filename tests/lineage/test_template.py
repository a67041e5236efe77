"""The path by template must give just what the full path gives."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.workload import Workload
from tests.support.sample import SAMPLE
from wakeline_lineage.parse import template
from wakeline_lineage.parse.parser import EventParser
from wakeline_schemas import jsontext
from wakeline_schemas.limits import MAX_DEPTH

NOW = 4 * 10**15
EVENT = next(raw for _, raw in Workload().events(0, 2) if b"outputStatistics" in raw)
PARENT = json.loads(EVENT)["run"]["facets"]["parent"]
VALUES = [
    ("eventTime",),
    ("eventType",),
    ("run", "runId"),
    ("run", "facets", "parent"),
    ("run", "facets", "parent", "job", "name"),
    ("run", "facets", "parent", "run", "runId"),
    ("run", "facets", "parent", "root"),
    ("run", "facets", "errorMessage"),
    ("job", "facets", "sql"),
    ("outputs", 0, "facets", "version"),
    ("outputs", 0, "outputFacets", "outputStatistics"),
]
TEXTS = [
    *[
        "null",
        "true",
        "1",
        "1.50",
        "1e400",
        "NaN",
        "9" * 30,
        '""',
        '"x"',
        '"\\ud800"',
        '"\\u00e9\\/"',
        "[]",
        "{}",
    ],
    *['"FAIL"', '"fail"', '"2026-03-02T08:15:00Z"', '"2026-03-02 08:15:00"', '"9999-01-01T00:00:00Z"'],
    *['"0B9D6A52-4F0E-4C61-9D57-3A1F7E2C8B10"', json.dumps("x" * 20_000), json.dumps(PARENT)],
    *['{"_deleted": true}', '{"\\u005fdeleted": true}', '{"_deleted": false}', '{"message": 1}'],
    json.dumps("2026-01-01T00:00:00." + "1" * 17_000 + "Z"),
    *(f'{{"a": {"[" * depth}{"]" * depth}, "a": {"9" * 30}}}' for depth in (MAX_DEPTH - 2, 500)),
    *['{"b": 1, "a": [2.0], "b": 3}', '"\udcff"'],
    *("[" * depth + "]" * depth for depth in range(MAX_DEPTH - 6, MAX_DEPTH + 1)),
]


def with_text(path, text):
    holder = event = json.loads(EVENT)
    for step in path[:-1]:
        holder = holder[step]
    holder[path[-1]] = "the value"
    return json.dumps(event).replace('"the value"', text).encode(errors="surrogateescape")


def assert_both_paths_agree(raws, **options):
    parser = EventParser(**options)
    for raw in raws:
        assert parser.parse(raw, NOW) == EventParser(**options).parse_in_full(raw, NOW)


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize("path", VALUES, ids=str)
def test_whatever_a_value_is_and_whichever_came_first(path, strict):
    raws = [with_text(path, text) for text in TEXTS]
    usual = (
        with_text(path, '{"message": "usual"}')
        if "errorMessage" in path
        else json.dumps(json.loads(EVENT)).encode()
    )
    for first in raws:
        assert_both_paths_agree([first, first, usual, first], strict=strict)
    assert_both_paths_agree(raws * 2, strict=strict)


@settings(max_examples=300, deadline=None)
@given(
    st.integers(0, len(EVENT) - 1),
    st.integers(0, 3),
    st.sampled_from([b"", *(bytes([b]) for b in b' ",:[]{}\\0\xff')]),
)
def test_damage_anywhere(position, removed, inserted):
    damaged = EVENT[:position] + inserted + EVENT[position + removed :]
    assert_both_paths_agree([EVENT, damaged, damaged, EVENT])


def test_a_repeated_key_hides_nothing_from_the_check_for_utf8():
    hidden = EVENT.replace(b'"schema":', b'"schema":"\xff","schema":', 1)
    assert_both_paths_agree([EVENT, EVENT, hidden])


@pytest.mark.parametrize("hidden", [b"", b'"\\ud800",'])
def test_levels_that_a_repeated_key_hides_count_on_neither_path(hidden):
    deep = b"[" + hidden + b"[" * 300 + b"]" * 301
    assert_both_paths_agree([EVENT, EVENT, EVENT.replace(b'"schema":', b'"schema":%s,"schema":' % deep, 1)])


def test_a_template_that_cannot_be_built_costs_no_event(monkeypatch):
    def too_deep(*_):
        raise jsontext.TooDeepError

    monkeypatch.setattr(template, "_filled", too_deep)
    assert_both_paths_agree([EVENT, EVENT])


def test_too_many_warnings_are_cut_alike():
    noisy = with_text(("outputs", 0, "facets", "schema", "fields"), json.dumps([1] * 1_500))
    assert_both_paths_agree([noisy, noisy])


def test_the_sample():
    raws = [message if isinstance(message, bytes) else jsontext.dumps(message) for message in SAMPLE]
    assert_both_paths_agree(raws * 2)


def test_later_runs_of_a_job_are_parsed_only_in_their_values(monkeypatch):
    workload, parser = Workload(), EventParser()
    nights = [next(workload.events(2 * night * len(workload.jobs), 2))[1] for night in range(3)]
    assert len({template._split(raw, NOW).template for raw in nights}) == 1
    for raw in nights[:2]:
        parser.parse(raw, NOW)
    parsed, parse = [], jsontext.parse
    monkeypatch.setattr(jsontext, "parse", lambda raw: parsed.append(raw) or parse(raw))
    assert parser.parse(nights[2], NOW).failure is None
    assert 0 < sum(map(len, parsed)) < len(nights[2]) / 5


KEYS = ["_deleted", "job", "run", "root", "runId", "namespace", "name", "message"]
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=300, deadline=None)
@given(st.sampled_from(VALUES), st.lists(json_values, min_size=1, max_size=3), st.booleans())
def test_any_json_in_any_value(path, values, strict):
    raws = [with_text(path, json.dumps(value)) for value in values]
    assert_both_paths_agree([json.dumps(json.loads(EVENT)).encode(), *raws, *raws], strict=strict)
