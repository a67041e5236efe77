"""Trino. Its listener names each job after the query's id, so every query would be a job of its own."""

import re

from wakeline_lineage.building.builder import StructureBuilder
from wakeline_lineage.building.fields import LineageFields
from wakeline_lineage.building.producer import Producer

# As `QueryIdGenerator` makes it: the date, the time, a counter, and five characters for the coordinator.
# The naming rules know it by this form, because a parent facet or a lookup does not say whose name it is.
QUERY_ID = re.compile(r"(?<![0-9])[0-9]{8}_[0-9]{6}_[0-9]{5}_[a-z0-9]{5}(?![a-z0-9])")
QUERY_JOB = "query"


def _finish(builder: StructureBuilder, _fields: LineageFields) -> None:
    # All of a cluster's queries run under this name, so the latest one does not replace the others.
    if "shared-jobs" in builder.presets and builder.job and builder.job.name == QUERY_JOB:
        builder.values["shared"] = True


PRODUCER = Producer("trino", finish=_finish)
