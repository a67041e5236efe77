"""Each limit admits its own value and not one more."""

import pytest

from tests.support.events import dataset, dataset_event, encode, facet, run_event
from tests.support.parsing import asset_of, code_of, parsed_event_of, paths_of, structure_of
from wakeline_lineage.parse import parser
from wakeline_schemas import jsontext, limits


def of_bytes(size):
    return encode(run_event()).ljust(size)


def of_datasets(count):
    return run_event(inputs=[f"t{number}" for number in range(count - 1)], outputs=["out"])


def of_datasets_in_a_facet(count):
    links = facet(identifiers=[dataset(f"t{number}") for number in range(count - 1)])
    return run_event(outputs=[dataset("out", symlinks=links)])


def of_relations(count):
    def output(number, relations):
        links = [dataset(f"t{each}", "n") for each in range(relations - 1)]
        return dataset(f"out{number}", symlinks={"identifiers": links})

    return run_event(outputs=[output(done, min(500, count - done)) for done in range(0, count, 500)])


def of_mappings(count):
    fields = {"a": {"inputFields": [dataset("t", "n") | {"field": "a"}] * count}}
    return dataset_event(dataset("out", columnLineage={"fields": fields}))


@pytest.mark.parametrize(
    ("build", "limit"),
    [
        (of_bytes, limits.MAX_EVENT_BYTES),
        (of_datasets, limits.MAX_DATASETS_PER_EVENT),
        (of_datasets_in_a_facet, limits.MAX_DATASETS_PER_EVENT),
        (of_relations, limits.MAX_RELATIONS_PER_EVENT),
        (of_mappings, limits.MAX_COLUMN_MAPPINGS_PER_EVENT),
        (lambda size: run_event("j" * size), limits.MAX_NAME_CHARS),
        (lambda size: run_event(run_id="r" * size), limits.MAX_NAME_CHARS),
        (lambda size: run_event(inputs=[dataset("a", "n" * size)]), limits.MAX_NAME_CHARS),
    ],
)
def test_one_over_a_limit_is_too_large(build, limit):
    assert code_of(build(limit)) is None
    parsed = parsed_event_of(build(limit + 1))
    assert (parsed.failure.code, parsed.header.event_time is None) == ("TOO_LARGE", False)


@pytest.mark.parametrize("prefix", [b"", jsontext.BOM], ids=["fast", "exact"])
@pytest.mark.parametrize("innermost", [b"[]", b"{}", b"[1]", b'{"a":1.5}', b'["[[{"]'])
@pytest.mark.parametrize(("opening", "closing"), [(b"[", b"]"), (b'{"a":', b"}")])
def test_depth_200_passes_and_201_fails(prefix, innermost, opening, closing):
    def nested(depth):
        extra = opening * (depth - 2) + innermost + closing * (depth - 2)
        return prefix + encode(run_event())[:-1] + b',"extra":' + extra + b"}"

    assert [code_of(nested(depth)) for depth in (200, 201, 20_000)] == [None, "TOO_DEEP", "TOO_DEEP"]
    assert parsed_event_of(nested(201)).header.job_name == "load_orders"


def test_depth_200_needs_no_exact_path(monkeypatch):
    monkeypatch.delattr(jsontext, "_load_exactly")
    raw = b"[" * 200 + b"1" + b"]" * 200
    assert jsontext.parse(raw).canonical == raw


def test_nested_column_names_cannot_fill_the_memory():
    struct = {"name": "s" * limits.MIB, "fields": [{"name": "a"}] * 32}
    assert code_of(dataset_event(dataset("a", schema=facet(fields=[struct])))) == "TOO_LARGE"


def test_long_lists_of_problems_are_cut_and_say_so():
    faults = parsed_event_of(run_event(inputs=[7] * 1500)).failure.faults
    warnings = parsed_event_of(run_event(inputs=[""] * 1500)).warnings
    for problems in (faults, warnings):
        assert len(problems) == limits.MAX_PROBLEMS + 1
        assert "more problems" in problems[-1].message


def test_labels_are_bounded_without_failing_the_event():
    owners = [{"name": f"{number}".ljust(600, "x")} for number in range(600)]
    parsed = parsed_event_of(dataset_event(dataset("a", ownership=facet(owners=owners), **{"f" * 501: {}})))
    asset = asset_of(parsed.derived.structure, "a")
    assert [len(name) for name, _ in asset.owners] == [limits.MAX_LABEL_CHARS] * limits.MAX_LABELS
    assert (list(asset.facets), paths_of(parsed.warnings)) == (
        ["ownership"],
        ["/dataset/facets/" + "f" * 200],
    )
    assert "f" * 500 in asset_of(structure_of(dataset_event(dataset("a", **{"f" * 500: {}}))), "a").facets


def test_an_event_that_no_cache_has_room_for_is_parsed_all_the_same(monkeypatch):
    raw = encode(run_event(inputs=["a"], outputs=["b"]))
    expected = parser.EventParser().parse(raw, 4 * 10**15)
    monkeypatch.setattr(parser, "_CACHE_BYTES", 1)
    monkeypatch.setattr(parser, "_TEMPLATE_CACHE_BYTES", 1)
    cramped = parser.EventParser()
    assert [cramped.parse(raw, 4 * 10**15) for _ in range(2)] == [expected] * 2
