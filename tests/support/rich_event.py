"""One event with every facet that derivation reads."""

from tests.support import events
from tests.support.events import dataset, facet


def rich_event():
    """Its run ids are new on each call."""
    amount = dataset("orders") | {"field": "amount"}
    column = {"inputFields": [amount | {"transformations": [{"type": "DIRECT", "masking": False}]}]}
    declared = {"inputs": [amount | {"type": "DATASET", "transformations": [{"type": "INDIRECT"}]}]}
    entry = {"type": "JOB", "inputs": [{"type": "JOB", **dataset("extract", "shop")}]}
    revenue = dataset(
        "revenue",
        schema=facet(fields=[{"name": "total", "type": "struct", "fields": [{"name": "net"}]}]),
        columnLineage=facet(fields={"total": column, "gross": column}, dataset=[amount]),
        lineage=facet(fields={"total": declared}),
        symlinks=events.symlinks_facet("finance.revenue"),
        lifecycleStateChange=facet(lifecycleStateChange="RENAME", previousIdentifier=dataset("takings")),
        ownership=facet(owners=[{"name": "finance", "type": "TEAM"}, {"name": "audit"}]),
        tags=facet(tags=[{"key": "tier", "value": "gold"}]),
        documentation=facet(description="Revenue by day"),
        retention=facet(_deleted=True),
    )
    return events.run_event(
        "report",
        inputs=["orders", "rates"],
        outputs=[revenue | {"outputFacets": {"outputStatistics": facet(rowCount=7)}}, "audit_log"],
        job_facets={"jobType": facet(processingType="STREAMING"), "lineage": facet(entries=[entry])},
        run_facets={
            "parent": events.parent_facet("nightly") | {"root": events.parent_facet("platform")},
            "jobDependencies": facet(downstream=[{"job": dataset("publish", "shop")}]),
            "errorMessage": facet(message="none"),
        },
    )
