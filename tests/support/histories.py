"""Random histories over so few jobs, datasets, runs and times that every rule meets every other.

A history is a list of events in the namespace HERE; `placed` moves it to a namespace of its own.
"""

import itertools
import json
import os
import uuid

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from tests.support.events import at, dataset, dataset_event, facet, job_event, parent_facet, run_event
from wakeline_schemas.ids import event_key

HERE = "the-namespace"
JOBS = ["load", "report"]
DATASETS = ["a", "b", "c", "d"]
COLUMNS = ["x", "y"]
RUN_IDS = [str(uuid.UUID(int=number)) for number in range(1, 4)]
PARENT_RUN_IDS = [str(uuid.UUID(int=number)) for number in range(11, 13)]
# Some are a microsecond apart, and some lie on other days.
TIMES = [at(seconds) for seconds in (0, 0.000001, 1, 3_600, 86_400, 200_000)]
MAX_EVENTS = 16
REMOVED = facet(_deleted=True)


def seeded(examples):
    """Hypothesis settings. WAKELINE_TEST_EXAMPLES sets another count, and makes each run try new examples."""
    wanted = os.environ.get("WAKELINE_TEST_EXAMPLES")
    return settings(
        max_examples=int(wanted or examples),
        derandomize=not wanted,
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )


def placed(history, namespace):
    """Of two events with one time, the later in the list gets the greater id, in any namespace."""
    assert len(history) <= MAX_EVENTS
    events = json.loads(json.dumps(history).replace(HERE, namespace))
    return [_with_first_id_digit(event, position) for position, event in enumerate(events)]


def _with_first_id_digit(event, digit):
    attempts = (event | {"nonce": nonce} for nonce in itertools.count())
    return next(e for e in attempts if event_key(_canonical(e))[0] >> 4 == digit)


def _canonical(event):
    return json.dumps(event, sort_keys=True, separators=(",", ":")).encode()


def named(name, **more):
    return {"namespace": HERE, "name": name, **more}


def _few(elements, most=2, **options):
    return st.lists(elements, max_size=most, **options)


@st.composite
def _some(draw, **facets):
    """Each facet is a (one in how many, strategy) pair."""
    return {
        name: draw(strategy)
        for name, (rarity, strategy) in facets.items()
        if draw(st.sampled_from(range(rarity))) == rarity - 1
    }


def _facet(**fields):
    return st.builds(facet, **fields)


def _removable(strategy):
    return st.sampled_from([strategy] * 4 + [st.just(REMOVED)]).flatmap(lambda chosen: chosen)


times = st.sampled_from(TIMES)
_jobs, _names, _columns = st.sampled_from(JOBS), st.sampled_from(DATASETS), st.sampled_from(COLUMNS)
_transformations = st.sampled_from([[], [{"type": "DIRECT"}], [{"type": "INDIRECT", "subtype": "JOIN"}]])
_fields = st.builds(named, _names, field=_columns, transformations=_transformations)
_note = _removable(_facet(text=st.sampled_from(["one", "two"])))
_SCHEMAS = [
    [{"name": "x", "type": "int"}],
    [{"name": "x", "type": "text"}, {"name": "y", "type": "int"}],
    [{"name": "y", "type": "struct", "fields": [{"name": "x", "type": "int"}]}, {"name": "x", "type": "int"}],
]
_lifecycle = st.one_of(
    _facet(lifecycleStateChange=st.sampled_from(["DROP", "DROP", "CREATE"])),
    _facet(lifecycleStateChange=st.just("RENAME"), previousIdentifier=st.builds(named, _names)),
)
_column_lineage = _facet(
    fields=st.dictionaries(_columns, st.fixed_dictionaries({"inputFields": _few(_fields)}), max_size=2),
    dataset=_few(_fields, 1),
)
_whole_source = st.builds(named, _names, type=st.just("DATASET"))
_field_source = _fields.map(lambda field: field | {"type": "DATASET"})
_named_job = st.builds(named, _jobs, type=st.just("JOB"))
_own_job = st.just({"type": "JOB"})
_lineage = st.fixed_dictionaries(
    {"inputs": _few(_whole_source | _field_source | _named_job)},
    optional={"fields": st.dictionaries(_columns, st.fixed_dictionaries({"inputs": _few(_field_source)}))},
)
_entry = st.one_of(
    st.builds(dict.__or__, _whole_source, _lineage),
    st.builds(dict.__or__, _whole_source, st.fixed_dictionaries({"inputs": _few(_own_job, 1)})),
    st.builds(
        dict.__or__,
        _own_job | _named_job,
        st.fixed_dictionaries({"inputs": _few(_whole_source | _named_job)}),
    ),
)


def _datasets(**facets):
    common = {
        "schema": (4, _removable(_facet(fields=st.sampled_from(_SCHEMAS)))),
        "note": (6, _note),
        "symlinks": (
            14,
            _removable(_facet(identifiers=_few(st.builds(named, _names, type=st.just("TABLE"))))),
        ),
    }
    return st.builds(lambda name, chosen: dataset(name, HERE, **chosen), _names, _some(**common, **facets))


_input = _datasets(columnLineage=(12, _column_lineage), lifecycleStateChange=(20, _lifecycle))
_output = _datasets(
    columnLineage=(3, _removable(_column_lineage)),
    lineage=(7, _removable(_lineage.map(lambda lineage: facet(**lineage)))),
    lifecycleStateChange=(5, _removable(_lifecycle)),
)
_job_parts = {
    "namespace": st.just(HERE),
    "time": times,
    "inputs": _few(_input, unique_by=lambda each: each["name"]),
    "outputs": _few(_output, unique_by=lambda each: each["name"]),
    "job_facets": _some(
        jobType=(4, _facet(processingType=st.sampled_from(["STREAMING", "BATCH"]), integration=st.just("X"))),
        lineage=(9, _removable(_facet(entries=_few(_entry)))),
        note=(6, _note),
    ),
}
_dependencies = _few(st.fixed_dictionaries({"job": st.builds(named, _jobs)}), 1)
_parent = st.builds(
    parent_facet, st.sampled_from(["dag", "dag", "load"]), st.sampled_from(PARENT_RUN_IDS), st.just(HERE)
)
_run_event = st.builds(
    run_event,
    _jobs,
    st.sampled_from(["COMPLETE", "COMPLETE", "COMPLETE", "START", "RUNNING", "FAIL", "ABORT", "OTHER"]),
    run_id=st.sampled_from(RUN_IDS),
    run_facets=_some(
        parent=(3, _parent),
        jobDependencies=(12, _facet(upstream=_dependencies, downstream=_dependencies)),
        note=(6, _facet(text=st.sampled_from(["one", "two"]))),
    ),
    **_job_parts,
)
_job_event = st.builds(job_event, _jobs, **_job_parts)
_dataset_event = st.builds(dataset_event, _output, time=times)
_event = st.sampled_from([_run_event] * 6 + [_job_event, _dataset_event]).flatmap(lambda kind: kind)

histories = st.sampled_from([1, 4, 8]).flatmap(
    lambda least: st.lists(_event, min_size=least, max_size=MAX_EVENTS)
)


def deliveries(history, random):
    """Two writers' (batch, folds afterwards) steps: every event at least once, in any order."""
    waiting = history + random.choices(history, k=random.randint(0, len(history)))
    random.shuffle(waiting)
    writers = [[], []]
    while waiting:
        size = random.choice([1, 1, 2, 3, 8])
        random.choice(writers).append((waiting[:size], random.random() < 0.6))
        waiting = waiting[size:]
    return writers
