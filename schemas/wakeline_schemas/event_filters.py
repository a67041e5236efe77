"""The filters of the event list. Parameters, command options, queries and indexes are all made from this."""

from collections.abc import Callable
from typing import NamedTuple

from wakeline_schemas.ids import comparable_run_id
from wakeline_schemas.masking import clean_namespace, mask_text
from wakeline_schemas.problems import without_indexes


class Filter(NamedTuple):
    name: str  # of the parameter, and of the row's field that it matches
    rank: int  # of filters that match equally many events, the lowest rank picks the index
    metavar: str
    description: str
    stored_as: Callable[[str], str] = str  # so that a producer's own spelling finds its events
    is_content: bool = False  # its value is an event's text, which must be gone once that event is erased


FILTERS = [
    Filter("runId", 1, "ID", "Of this run.", comparable_run_id, is_content=True),
    Filter("jobNamespace", 8, "TEXT", "Exact match.", clean_namespace, is_content=True),
    Filter("jobName", 6, "TEXT", "Exact match.", mask_text, is_content=True),
    Filter(
        "eventType", 10, "TYPE", "START, RUNNING, COMPLETE, ABORT, FAIL or OTHER, in any case.", str.upper
    ),
    Filter("status", 5, "STATUS", "In this state."),
    Filter("errorCode", 4, "CODE", "Failed with this code, such as NOT_JSON."),
    Filter("errorPath", 3, "PATH", "Failed here, as the list of failures shows it.", without_indexes, True),
    Filter("resolved", 2, "BOOLEAN", "Failures that were fixed or dismissed, or the others."),
    Filter("producer", 9, "URI", "Exact match.", mask_text, is_content=True),
    Filter("asset", 7, "ID", "Naming the job or dataset with this id."),
]

# These have no index, and narrow what the others select.
PRESENCE_FILTERS = {
    "hasProducer": "Events that name a producer, or those that name none.",
    "hasErrorPath": "Failures at a path, or those of the whole message.",
}
