"""Our generators say what the shared ones say."""

import runpy

import pytest

from tests.support import traffic

# Who made an event, and against which schema, has no bearing on lineage.
_PROVENANCE = {"producer", "schemaURL", "_producer", "_schemaURL"}


@pytest.fixture(scope="module")
def theirs(shared):
    path = shared / "traffic" / "traffic.py"
    if not path.is_file():
        pytest.skip("the shared test material has no traffic")
    return runpy.run_path(str(path))


def content(value):
    if isinstance(value, dict):
        return {key: content(each) for key, each in value.items() if key not in _PROVENANCE}
    return [content(each) for each in value] if isinstance(value, list) else value


def test_the_same_jobs_runs_times_and_datasets(theirs):
    ours = traffic.HISTORIES | {"big_event": traffic.big_event, "wide_column": traffic.wide_column}
    expected = theirs["HISTORIES"] | theirs["SINGLES"]
    assert ours.keys() == expected.keys()
    for name, make in ours.items():
        for number in (0, 1, 17, 1_500):
            assert content(make(number)) == content(expected[name](number)), (name, number)
