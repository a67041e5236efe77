"""Spark's listener: it completes runs that failed, and starts an application before it knows its name."""

from collections.abc import Set

from msgspec.structs import replace

from wakeline_lineage.building.builder import StructureBuilder
from wakeline_lineage.building.fields import LineageFields, Name
from wakeline_lineage.building.producer import FINAL_FAIL, Producer

# The listener attaches a failed job's exception under this name, and not as `errorMessage`.
ERROR_FACET = "spark.exception"
# The job's name while the listener has no application name, as at the application's START.
_PLACEHOLDER = "unknown"


def is_placeholder(fields: LineageFields, presets: Set[str]) -> bool:
    return "spark" in presets and fields.job is not None and fields.job.name == _PLACEHOLDER


def prepare(fields: LineageFields, presets: Set[str]) -> LineageFields:
    """Nor does the placeholder become a job by being named as a parent."""
    if "spark" not in presets:
        return fields
    return replace(fields, parent_job=_if_real(fields.parent_job), root_job=_if_real(fields.root_job))


def _if_real(job: Name | None) -> Name | None:
    return None if job and job[1] == _PLACEHOLDER else job


def finish(builder: StructureBuilder, fields: LineageFields) -> None:
    # One run ends twice: with its Spark job, which gives the FAIL, and then with its SQL execution,
    # which the listener reports as COMPLETE whatever the result.
    if fields.kind == "run":
        builder.values[FINAL_FAIL] = True


PRODUCER = Producer("spark", prepare, finish, is_placeholder)
