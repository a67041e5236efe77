"""A stored event, as DataZone describes it."""

from email.utils import formatdate
from typing import Literal, NotRequired, cast
from urllib.parse import quote

from typing_extensions import TypedDict

from wakeline_lineage.parse.datasets import read_datasets
from wakeline_schemas.ids import datazone_id
from wakeline_schemas.queries import EventStatus
from wakeline_schemas.subscriptions.model import without_nulls
from wakeline_schemas.times import SECOND, parse_bound
from wakeline_store.events.rows import StoredEvent

ProcessingStatus = Literal["REQUESTED", "PROCESSING", "SUCCESS", "FAILED"]

# Each one's own status, and whether a worker holds the event, where that matters.
STATUSES: dict[ProcessingStatus, tuple[EventStatus, bool | None]] = {
    "REQUESTED": ("pending", False),
    "PROCESSING": ("pending", True),
    "SUCCESS": ("processed", None),
    "FAILED": ("failed", None),
}

# A time outside these years can make boto3 fail on the whole page.
_SHOWN_FROM, _SHOWN_BEFORE = parse_bound("1970-01-01"), parse_bound("9999-01-01")
_PRINTABLE = bytes(range(0x20, 0x7F))


class DataZoneName(TypedDict, total=False):
    namespace: str
    name: str


class DataZoneRun(TypedDict):
    runId: str
    eventType: NotRequired[str]
    job: NotRequired[DataZoneName]
    inputs: NotRequired[list[DataZoneName]]
    outputs: NotRequired[list[DataZoneName]]


class DataZoneSummary(TypedDict):
    openLineageRunEventSummary: DataZoneRun


class DataZoneReceipt(TypedDict):
    id: str
    domainId: str


class DataZoneItem(DataZoneReceipt):
    processingStatus: ProcessingStatus
    createdAt: float
    createdBy: NotRequired[str]
    eventTime: NotRequired[float]
    eventSummary: NotRequired[DataZoneSummary]


class DataZonePage(TypedDict):
    items: list[DataZoneItem]
    nextToken: NotRequired[str]


def item_of(event: StoredEvent, domain: str, moment: int) -> DataZoneItem:
    item = DataZoneItem(
        id=datazone_id(event.key),
        domainId=domain,
        processingStatus=_status(event, moment),
        createdAt=event.created_at / SECOND,
    )
    if event.sender:
        item["createdBy"] = event.sender
    if (time := _shown_time(event)) is not None:
        item["eventTime"] = time / SECOND
    if event.header.written_run_id:
        item["eventSummary"] = {"openLineageRunEventSummary": _run(event, event.header.written_run_id)}
    return item


def headers_of(event: StoredEvent, domain: str, moment: int) -> dict[str, str]:
    headers = {
        "Id": datazone_id(event.key),
        "Domain-Id": domain,
        "Processing-Status": _status(event, moment),
        "Created-At": formatdate(event.created_at // SECOND, usegmt=True),
    }
    if event.sender:
        headers["Created-By"] = quote(event.sender, safe=_PRINTABLE, errors="surrogatepass")
    if (time := _shown_time(event)) is not None:
        headers["Event-Time"] = formatdate(time // SECOND, usegmt=True)
    return headers


def _status(event: StoredEvent, moment: int) -> ProcessingStatus:
    fitting = ((event.status, None), (event.status, event.is_held_at(moment)))
    return next(name for name, meaning in STATUSES.items() if meaning in fitting)


def _shown_time(event: StoredEvent) -> int | None:
    time = event.header.event_time
    return time if time is not None and _SHOWN_FROM <= time < _SHOWN_BEFORE else None


def _run(event: StoredEvent, run_id: str) -> DataZoneRun:
    header, run = event.header, DataZoneRun(runId=run_id)
    if header.event_type:
        run["eventType"] = header.event_type
    if job := _name(header.job_namespace, header.job_name):
        run["job"] = job
    if event.form != "opaque":
        inputs, outputs = read_datasets(event.raw)
        run["inputs"] = [_name(*dataset) for dataset in inputs]
        run["outputs"] = [_name(*dataset) for dataset in outputs]
    return run


def _name(namespace: str | None, name: str | None) -> DataZoneName:
    return cast(DataZoneName, without_nulls({"namespace": namespace, "name": name}))
