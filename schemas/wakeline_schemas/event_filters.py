"""The filters of the event list. Parameters, command options, queries and indexes are all made from this."""

from collections.abc import Callable
from typing import NamedTuple

from wakeline_schemas.ids import comparable_run_id
from wakeline_schemas.masking import mask_namespace, mask_text
from wakeline_schemas.names import clean_name, clean_namespace
from wakeline_schemas.problems import without_indexes


class Filter(NamedTuple):
    name: str  # of the parameter, and of the row's field that it matches
    rank: int  # of filters that match equally many events, the lowest rank picks the index
    metavar: str
    description: str
    stored_as: Callable[[str], str] = str  # so that a producer's own spelling finds its events
    is_content: bool = False  # its value is an event's text, which must be gone once that event is erased
    once_stored_as: Callable[[str], str] | None = None  # by earlier releases, which masked less

    def stored_forms(self, value: str) -> list[str]:
        return sorted({self.stored_as(value), (self.once_stored_as or self.stored_as)(value)})


FILTERS = [
    Filter("runId", 1, "ID", "Of this run.", comparable_run_id, is_content=True),
    Filter("jobNamespace", 8, "TEXT", "Exact match.", mask_namespace, True, clean_namespace),
    Filter("jobName", 6, "TEXT", "Exact match.", mask_text, True, clean_name),
    Filter(
        "eventType", 10, "TYPE", "START, RUNNING, COMPLETE, ABORT, FAIL or OTHER, in any case.", str.upper
    ),
    Filter("status", 5, "STATUS", "In this state."),
    Filter("errorCode", 4, "CODE", "Failed with this code, such as NOT_JSON."),
    Filter("errorPath", 3, "PATH", "Failed here, as the list of failures shows it.", without_indexes, True),
    Filter("resolved", 2, "BOOLEAN", "Failures that were fixed or dismissed, or the others."),
    Filter("producer", 9, "URI", "Exact match.", mask_text, True, clean_name),
    Filter("asset", 7, "ID", "Naming the job or dataset with this id."),
]

# These have no index, and narrow what the others select.
PRESENCE_FILTERS = {
    "hasProducer": "Events that name a producer, or those that name none.",
    "hasErrorPath": "Failures at a path, or those of the whole message.",
}
