"""Random histories around one run that keeps changing what it reads and writes.

No two events share a time, so no result depends on their ids, which differ between namespaces.
"""

import uuid

from tests.support.events import at, column_lineage_facet, dataset, facet, parent_facet, run_event
from tests.support.histories import COLUMNS, HERE

FEWEST_STRUCTURES, MOST_STRUCTURES = 17, 40
TABLES = list("abcdef")
# What follows the long run of the job `load`.
SEQUELS = ("nothing", "a short run", "a long run", "a sibling", "a run that replaces it wholly")

_STEP_SECONDS = 3_000  # a long run crosses midnight
_PARENT = parent_facet("dag", str(uuid.UUID(int=11)), HERE)


def long_history(random, is_streaming, sequel):
    """Oldest first."""
    kind = facet(processingType="STREAMING" if is_streaming else "BATCH", integration="X")
    load = {"job_facets": {"jobType": kind}}
    parent = _PARENT if sequel == "a sibling" or random.random() < 0.3 else None
    endings = [None, None, "COMPLETE", "FAIL"] if is_streaming else ["COMPLETE", "COMPLETE", "FAIL", None]
    length = random.randint(FEWEST_STRUCTURES, MOST_STRUCTURES)

    earlier = _run(random, "load", 1, 2, "COMPLETE", **load)
    main = _run(random, "load", 2, length, random.choice(endings), parent, **load)
    later = []
    if sequel != "nothing":
        length = random.randint(FEWEST_STRUCTURES, 24) if sequel == "a long run" else 2
        later = _run(random, "load", 3, length, "COMPLETE", parent if sequel == "a sibling" else None, **load)
    # A run that ends after the next one began stays current beside it.
    overlap = random.choice([0, 0, 3])
    cut = len(main) - overlap
    events = earlier + main[:cut] + _interleaved(random, main[cut:], later)

    rival = _run(random, "report", 4, 3, "COMPLETE")
    rival += _run(random, "report", 5, 1, random.choice(["COMPLETE", "FAIL"]))
    events = _interleaved(random, events, rival)
    if sequel == "a run that replaces it wholly":
        # Pruning spares a run while it is the last to have written, described or dropped a dataset.
        events += _replacement(events, load)
    return [event | {"eventTime": at(step * _STEP_SECONDS)} for step, event in enumerate(events)]


def _run(random, job, number, structures, ending, parent=None, **facets):
    distinct = {}
    while len(distinct) < structures:
        inputs, outputs = random.sample(TABLES, random.randint(0, 2)), random.sample(TABLES, 1)
        # What only one event names shows whether that very event counts.
        for side in (inputs, outputs):
            if random.random() < 0.1:
                side.append(f"only{number}.{len(distinct)}")
        distinct[frozenset(inputs), frozenset(outputs)] = {
            "inputs": [dataset(name, HERE) for name in inputs],
            "outputs": [_output(random, name) for name in outputs],
        }
    said = list(distinct.values())
    for repeated in random.choices(said, k=structures // 8):
        said.insert(random.randint(0, len(said)), repeated)
    states = ["START", *["RUNNING"] * (len(said) - 1)]
    states[-1] = ending or states[-1]
    # The parent may be told late, or only once.
    first_told = random.randrange(len(said))
    told = range(first_told, random.choice([first_told + 1, len(said)])) if parent else ()
    return [
        run_event(
            job,
            state,
            namespace=HERE,
            run_id=str(uuid.UUID(int=number)),
            run_facets={"parent": parent} if position in told else None,
            **datasets,
            **facets,
        )
        for position, (state, datasets) in enumerate(zip(states, said, strict=True))
    ]


def _replacement(events, facets):
    names = sorted({table["name"] for event in events for table in event["outputs"]})
    lineage = column_lineage_facet(x=[(dataset(TABLES[0], HERE), "y")])
    return [
        run_event(
            "load",
            namespace=HERE,
            run_id=str(uuid.UUID(int=number)),
            outputs=[
                dataset(
                    name, HERE, columnLineage=lineage, lifecycleStateChange=facet(lifecycleStateChange=change)
                )
                for name in names
            ],
            **facets,
        )
        for number, change in ((6, "DROP"), (7, "CREATE"))
    ]


def _output(random, name):
    facets = {}
    if random.random() < 0.3:
        source = (dataset(random.choice(TABLES), HERE), random.choice(COLUMNS))
        facets["columnLineage"] = column_lineage_facet(**{random.choice(COLUMNS): [source]})
    if random.random() < 0.1:
        facets["lifecycleStateChange"] = facet(lifecycleStateChange="DROP")
    return dataset(name, HERE, **facets)


def _interleaved(random, *sequences):
    turns = [events for sequence in sequences for events in [iter(sequence)] * len(sequence)]
    random.shuffle(turns)
    return [next(events) for events in turns]
