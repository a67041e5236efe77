"""What the event list makes MongoDB examine when filters are combined."""

import pytest
from pymongo import MongoClient

from tests.support.events import at, encode, run_event
from tests.support.in_process import InProcess
from wakeline_service.ingest.ingestor import Message

EVENTS = 8_000
COMMON, RARE, EARLY, LATE = (f"https://{name}.example" for name in ("common", "rare", "early", "late"))


def fields_of(number):
    producer = EARLY if number < 400 else LATE if number >= EVENTS - 400 else COMMON
    return {
        "jobNamespace": "small" if number % 500 == 3 else "big",
        "jobName": "nightly",
        "eventType": "ABORT" if number % 400 == 7 else "START" if number % 16 == 1 else "COMPLETE",
        "producer": RARE if number % 800 == 7 else producer,
        "status": "processed",
    }


def event_of(number):
    fields = fields_of(number)
    return run_event(
        fields["jobName"],
        fields["eventType"],
        namespace=fields["jobNamespace"],
        producer=fields["producer"],
        time=at(number // 3),  # so that stretches and pages end among events of one time
        run_id=f"run-{number}",
        inputs=["few", "many"] if number % 2 else ["many", f"table-{number % 500}"],
    )


@pytest.fixture(scope="module")
def wakeline(services):
    with InProcess(services) as started:
        for first in range(0, EVENTS, 1_000):
            batch = [Message(encode(event_of(number))) for number in range(first, first + 1_000)]
            started.run(started.backends[0].ingestor.process(batch))
        yield started


@pytest.fixture(scope="module")
def examine(services, wakeline):
    """Gives the reply, and the rows and the index entries that it took."""

    def run(**parameters):
        database.command("profile", 2)
        response = wakeline.get("events", **parameters)
        database.command("profile", 0)
        assert response.status_code == 200, response.text
        queries = list(database.system.profile.find({"ns": f"{database.name}.events"}))
        database.system.profile.drop()
        assert queries
        return response.json(), *(sum(q[cost] for q in queries) for cost in ("docsExamined", "keysExamined"))

    with MongoClient(services.mongo_url) as client:
        database = client[wakeline.settings.mongo_db]
        yield run


def matching(filters):
    return [number for number in range(EVENTS) if filters.items() <= fields_of(number).items()]


def numbers_in(page):
    return [int(event["runId"].removeprefix("run-")) for event in page["events"]]


@pytest.mark.parametrize("order", ["asc", "desc"])
@pytest.mark.parametrize(
    "filters",
    [
        {"jobNamespace": "big", "eventType": "ABORT"},
        {"jobNamespace": "big", "producer": RARE},
        {"jobNamespace": "small", "eventType": "COMPLETE"},
        {"jobName": "nightly", "jobNamespace": "small"},
        {"jobNamespace": "big", "eventType": "FAIL"},
        {"jobNamespace": "big", "eventType": "START"},
        {"jobNamespace": "big", "producer": EARLY},
        {"eventType": "COMPLETE", "producer": LATE},
        {"status": "processed", "jobName": "nightly", "jobNamespace": "big", "eventType": "ABORT"},
    ],
    ids=str,
)
def test_a_page_and_its_total_cost_in_proportion_to_the_rarest_filter(examine, filters, order):
    page, rows, entries = examine(**filters, order=order, limit=20)
    wanted = sorted(matching(filters), reverse=order == "desc")
    assert page["total"] == len(wanted)
    assert [number // 3 for number in numbers_in(page)] == [number // 3 for number in wanted[:20]]
    rarest = min(len(matching({name: value})) for name, value in filters.items())
    assert rows <= 2 * rarest
    assert entries <= len(filters) * (300 + 4 * rarest)


def test_a_page_of_common_filters_does_not_pay_for_counting_them(examine):
    page, rows, entries = examine(jobNamespace="big", eventType="COMPLETE", count="false", limit=20)
    assert len(page["events"]) == 20
    assert rows < 50
    assert entries < 1_200


def test_a_filter_is_as_rare_as_it_is_within_the_times_asked_for(examine):
    page, rows, _ = examine(producer=COMMON, eventType="START", jobNamespace="big", to=at(100))
    assert (page["total"], rows) == (0, 0)


@pytest.mark.parametrize("name", ["few", "many"])  # of structures that name it
def test_a_busy_asset_gives_way_to_a_rarer_filter(wakeline, examine, name):
    [asset] = wakeline.get("assets", name=name).json()["assets"]
    page, rows, entries = examine(asset=asset["id"], eventType="START", limit=20)
    assert (page["total"], len(page["events"])) == (500, 20)
    assert rows <= 600
    assert entries <= 4_500


@pytest.mark.parametrize("order", ["asc", "desc"])
@pytest.mark.parametrize(
    "filters",
    [{"eventType": "START", "producer": EARLY}, {"eventType": "START", "producer": COMMON}],
    ids=str,
)
def test_cursors_and_offsets_give_every_match_once_and_in_one_order(wakeline, filters, order):
    def get(**paging):
        return wakeline.get("events", **filters, order=order, **paging).json()

    whole = numbers_in(get(limit=1_000))
    assert whole == sorted(matching(filters), reverse=order == "desc")
    by_cursor = numbers_in(page := get(limit=23))
    while page["nextCursor"]:
        by_cursor += numbers_in(page := get(limit=23, cursor=page["nextCursor"]))
    assert by_cursor == whole
    assert [n for offset in range(0, 500, 23) for n in numbers_in(get(limit=23, offset=offset))] == whole
    assert get(offset=2**53)["events"] == []


def test_a_deep_offset_reads_each_row_once(examine):
    page, rows, _ = examine(producer=COMMON, eventType="COMPLETE", count="false", limit=900, offset=6_000)
    assert len(page["events"]) == len(matching({"producer": COMMON, "eventType": "COMPLETE"})) - 6_000
    assert rows <= EVENTS
