"""A small shop with one fault of each kind, for the commands and tools that ask about it."""

from tests.support.events import (
    at,
    column_lineage_facet,
    dataset,
    facet,
    new_run_id,
    run_event,
    schema_facet,
    symlinks_facet,
)

DAY = 86_400
# An hour after the last night's runs.
NOW = at(7 * DAY + 3600)
ODD = "x`` [a](b) <i> @all |\n# \x1b[2J"
FAILED_RUN_ID = "0195f0c2-0000-7000-8000-000000000001"


def table(name, namespace="pg", **facets):
    return dataset(name, namespace, **facets)


def run(job, seconds, inputs, outputs, state="COMPLETE", took=60, run_id=None, **more):
    same = {"run_id": run_id or new_run_id(), "inputs": inputs, "outputs": outputs}
    return [
        run_event(job, "START", time=at(seconds), **same),
        run_event(job, state, time=at(seconds + took), **same, **more),
    ]


def owned_by(name):
    return facet(owners=[{"name": name}])


def clean(seconds, columns=("id", "amount", "email"), name="shop.orders", **more):
    sources = {column: [(table("raw.orders"), column)] for column in columns}
    output = table(name, schema=schema_facet(*columns), columnLineage=column_lineage_facet(**sources))
    return run("clean", seconds, [table("raw.orders")], [output], **more)


def _night(day):
    start = day * DAY
    raw = table(
        "raw.orders",
        schema=schema_facet("id", "amount", "email"),
        tags=facet(tags=[{"key": "pii", "value": "true", "field": "email"}]),
        ownership=owned_by("team:ingest"),
    ) | {"outputFacets": {"outputStatistics": facet(rowCount=1000 + day)}}
    if day < 7:
        yield from run("load", start, [], [raw])
    else:
        error = facet(message="disk full\non db-1", programmingLanguage="python", stackTrace="at a\nat b")
        yield from run(
            "load", start, [], [raw], "FAIL", run_id=FAILED_RUN_ID, run_facets={"errorMessage": error}
        )
    query = "select id, amount, email\nfrom raw.orders" + "\nwhere paid" * (day >= 6)
    yield from clean(start + 120, job_facets={"sql": facet(query=query)})
    total = column_lineage_facet(total=[(table("shop.orders"), "amount")])
    revenue = table(
        "shop/revenue", schema=schema_facet("total"), columnLineage=total, ownership=owned_by(ODD)
    )
    yield from run("report", start + 240, [table("shop.orders")], [revenue])
    yield from run("rates", start, [], [table("shop.rates"), table("old.rates")])


HISTORY = [
    *(event for day in range(8) for event in _night(day)),
    *run("share", 7 * DAY + 400, [table("shop/revenue")], [table(ODD)]),
    *run("read", 0, [table("outside")], []),
    *run(
        "land",
        0,
        [],
        [table("/lake/a1", "s3", symlinks=symlinks_facet(table("web.clicks"), table("web.hits")))],
    ),
    *run("count", 100, [table("web.hits")], []),
    *run("twin", 0, [], [table("twin")]),
]
