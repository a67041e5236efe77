"""Which messages are processed, which with a warning, and which fail."""

import pytest

from tests.support.events import at, dataset, dataset_event, encode, facet, job_event, parent_facet, run_event
from tests.support.parsing import NOW, code_of, parsed_event_of, paths_of, structure_of
from wakeline_lineage.names.rewriter import NameRewriter
from wakeline_lineage.parse.messages import split_message
from wakeline_lineage.parse.parser import EventParser
from wakeline_schemas.jsontext import BOM
from wakeline_schemas.rules import Rules


def without(key):
    return {name: value for name, value in run_event().items() if name != key}


def with_extra(text):
    return encode(run_event())[:-1] + b', "extra": ' + text + b"}"


FAULTS = [
    (without("eventTime"), "/eventTime"),
    *((run_event(eventTime=time), "/eventTime") for time in (None, 1740902400, "2025-03-02", "soon")),
    (without("job"), "/job"),
    (run_event(run=[]), "/run"),
    *((run_event(run={"runId": run_id}), "/run/runId") for run_id in ("", 7, None)),
    (run_event(job=7), "/job/name"),
    (job_event(namespace=None), "/job/namespace"),
    (dataset_event(dataset(["orders"])), "/dataset/name"),
    (run_event() | {"inputs": {}}, "/inputs"),
    (run_event() | {"outputs": "orders"}, "/outputs"),
    (run_event() | {"outputs": [None]}, "/outputs/0"),
    (run_event(inputs=["a", "b", dataset(3)]), "/inputs/2/name"),
    *((run_event(event_type=kind), "/eventType") for kind in ("DONE", "", 1, "\u017ftart")),
]
WARNINGS = [
    (run_event(run_id="nightly-7"), "/run/runId"),
    (without("producer"), "/producer"),
    (without("schemaURL"), "/schemaURL"),
    (run_event(event_type="complete"), "/eventType"),
    (run_event(time="2025-03-02T08:00:00"), "/eventTime"),
    (run_event(time="2025-03-02 08:00:00Z"), "/eventTime"),
    *((with_extra(number), "") for number in (b"NaN", b"Infinity", b"-Infinity")),
    (run_event(inputs=[dataset("a", schema=[])]), "/inputs/0/facets/schema"),
    (run_event("a", run_facets={"parent": parent_facet("a")}), "/run/facets/parent/job"),
    (run_event(outputs=["a", ""]), "/outputs/1/name"),
]
CLEAN = [
    BOM + encode(run_event()),
    without("eventType"),
    run_event(eventType=None, dataset=7, unknown=[1]) | {"inputs": None},
    run_event(job_facets={"custom": 7, "schema": 7, "tags": None, "documentation": {"description": "bare"}}),
    run_event("\0\ud800$.<b>😀", namespace="\udfff", inputs=["\0\udc00"]),
    job_event(eventType="DONE", run=None),
    dataset_event(run=7, inputs=7),
    *(with_extra(number) for number in (b"1e999", b"-1E-999", b"9" * 30, b"9" * 5000, b"1e" + b"9" * 5000)),
]


@pytest.mark.parametrize(
    "raw", [b'{"job": "\xff"}', b'"\xed\xa0\x80"', b"hi", b'{"job": {', b"", b" ", b"{}{}"]
)
def test_what_is_not_json_fails_and_keeps_its_bytes(raw):
    parsed = parsed_event_of(raw)
    assert (parsed.failure.code, parsed.raw, parsed.form) == ("NOT_JSON", raw, "opaque")


@pytest.mark.parametrize("raw", [b"7", b"null", b'"job"', b"[]", b"[{}]", b"{}", b'{"job": null, "a": 1}'])
def test_json_without_a_job_run_or_dataset_is_not_an_event(raw):
    assert code_of(raw) == "NOT_AN_EVENT"


@pytest.mark.parametrize(("event", "path"), FAULTS)
def test_a_fault_fails_the_event_and_names_its_path(event, path):
    parsed = parsed_event_of(event)
    assert (parsed.failure.code, paths_of(parsed.failure.faults)) == ("INVALID_EVENT", [path])
    assert parsed.derived is None


def test_a_failed_event_reports_every_fault_and_keeps_its_readable_fields():
    parsed = parsed_event_of(run_event("load", time="soon", run_id="", inputs=["a", dataset(1, 2)]))
    paths = {"/eventTime", "/run/runId", "/inputs/1/name", "/inputs/1/namespace"}
    assert set(paths_of(parsed.failure.faults)) == paths
    header = parsed.header
    assert (header.job_name, header.event_type, header.event_time) == ("load", "COMPLETE", None)


@pytest.mark.parametrize(("event", "path"), WARNINGS, ids=[path for _, path in WARNINGS])
def test_a_harmless_flaw_is_a_warning_that_strict_mode_makes_a_fault(event, path):
    parsed = parsed_event_of(event)
    assert (parsed.failure, paths_of(parsed.warnings)) == (None, [path])
    failure = parsed_event_of(event, strict=True).failure
    assert (failure.code, failure.faults) == ("INVALID_EVENT", parsed.warnings)


@pytest.mark.parametrize("event", CLEAN, ids=range(len(CLEAN)))
def test_what_is_merely_unusual_passes_even_strict_mode(event):
    parsed = parsed_event_of(event, strict=True)
    assert (parsed.failure, parsed.warnings) == (None, ())


@pytest.mark.parametrize(("seconds", "paths"), [(86_400, []), (86_401, ["/eventTime"])])
def test_a_time_over_a_day_ahead_warns_but_never_fails(seconds, paths):
    parsed = parsed_event_of(run_event(time=at(seconds)), strict=True)
    assert (parsed.failure, paths_of(parsed.warnings)) == (None, paths)


def test_the_kind_comes_from_the_keys_and_not_from_the_schema_url():
    url = run_event()["schemaURL"]
    messages = [run_event(dataset=dataset("a")), job_event(schemaURL=url), dataset_event(schemaURL=url)]
    assert [structure_of(message).kind for message in messages] == ["run", "job", "dataset"]


def test_a_bug_while_deriving_costs_only_its_event_and_quotes_nothing():
    class Buggy(NameRewriter):
        def identify(self, asset_type, namespace, name, owner):
            if name == "poison":
                raise KeyError(name)
            return super().identify(asset_type, namespace, name, owner)

    parser = EventParser(rename=Buggy(Rules()))
    bad, good = (parser.parse(encode(run_event(name)), NOW) for name in ("poison", "fine"))
    assert (bad.failure.code, bad.header.job_name, good.failure) == ("INTERNAL", "poison", None)
    assert "poison" not in bad.failure.message
    assert "identify" in bad.trace


def test_a_parsed_event_does_not_depend_on_what_was_parsed_before():
    parser = EventParser()
    for description in ("NaN", float("nan"), "Infinity", float("inf")):
        raw = encode(run_event(job_facets={"documentation": facet(description=description)}))
        assert parser.parse(raw, NOW).derived == parsed_event_of(raw).derived


@pytest.mark.parametrize("prefix", [b"", b" \n", BOM])
@pytest.mark.parametrize(
    "elements",
    [
        [b'{ "a" : 1.50 }', b'{"b": "],\\"[\\\\"}'],
        [b"[1, [2]]", b"null", b'"a,b"'],
        [b'{"a": NaN}', b'{"a": "\\ud800"}', b'{"a": "\xff"}', b"{broken}", b"{}"],
        [b"[" * 5000 + b"]" * 5000, b"{}"],
    ],
)
def test_the_outer_array_splits_into_exact_slices(prefix, elements):
    assert split_message(prefix + b"[ " + b" ,\n".join(elements) + b" ]\n") == elements


@pytest.mark.parametrize(
    "raw", [b"{}", b"", b"[]", BOM + b"[ ]", b"[{}, {", b"[{},]", b"[{}][{}]", b"[INFO] [a]"]
)
def test_anything_but_a_whole_array_with_elements_stays_in_one_piece(raw):
    assert split_message(raw) == [raw]
