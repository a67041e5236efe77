"""What users really bring is processed, and what is only large is refused without harm."""

import pytest

from tests.support.bulky import array_of, gzip_bomb, nested_event, spark_event, wide_event, with_extra
from tests.support.catalog import BATCH, SINGLE, Catalog, column_pairs
from tests.support.deployment import Deployment
from tests.support.events import encode, run_event
from tests.support.parsing import code_of
from wakeline_lineage.parse.messages import is_overlong_array
from wakeline_lineage.parse.parser import event_id_of
from wakeline_schemas.limits import MAX_BATCH_EVENTS, MAX_VALUES, MIB


@pytest.fixture(scope="module")
def stack(services, tmp_path_factory):
    with Deployment(services, tmp_path_factory.mktemp("sizes")) as deployment:
        yield deployment.start()


@pytest.mark.parametrize("way", ["kafka", "http"])
def test_a_spark_plan_of_20_mb_is_processed_and_served(stack, way):
    event = spark_event(20_000_000, job=way)
    raw = encode(event)
    assert len(raw) > 20_000_000
    if way == "kafka":
        stack.produce([raw], compression_type="lz4")
    else:
        assert stack.request("POST", SINGLE, data=raw).status_code == 200
    stack.drain()
    [listed] = stack.get("events", jobName=way)["events"]
    assert listed["status"] == "processed"
    assert stack.request("GET", f"events/{listed['id']}/raw").content == raw
    assert set(Catalog(stack).graph(way).nodes) == {way, f"{way}_in", f"{way}_out"}


def test_a_table_of_10000_columns_keeps_every_column_and_its_lineage(stack):
    catalog, names = Catalog(stack), [f"column_{number}" for number in range(10_000)]
    catalog.post(wide_event(len(names)))
    assert [column["name"] for column in catalog.asset("wide_out")["columns"]] == names
    feeds = catalog.relations("wide_out")["wide_in -feeds-> wide_out"]
    assert set(column_pairs(feeds)) == set(zip(names, names, strict=True))
    traced = catalog.graph("wide_out", column=names[-1], direction="upstream").traced
    assert traced["wide_in"] == [names[-1]]


@pytest.mark.parametrize("element", [b"1", b"{}", b"[1,2]", b'"a,\\",b"', b"NaN", b"[NaN,2]"])
def test_an_array_may_be_as_long_as_a_batch_and_no_longer(element):
    assert not is_overlong_array(array_of(element, MAX_BATCH_EVENTS))
    assert is_overlong_array(array_of(element, MAX_BATCH_EVENTS + 1))


@pytest.mark.parametrize("path", [SINGLE, BATCH])
@pytest.mark.parametrize("element", [b"{}", b"NaN"])
def test_a_posted_array_of_millions_is_refused_whole(stack, path, element):
    before = stack.get("events")["total"]
    reply = stack.request("POST", path, data=array_of(element, 3_000_000))
    assert (reply.status_code, "over 10,000 events" in reply.text) == (413, True)
    assert stack.get("events")["total"] == before


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: array_of(b"{}", 3_000_000), "over 10,000 elements"),
        (lambda: with_extra(array_of(b"1.5", MAX_VALUES)), "over 4,000,000 JSON values"),
    ],
    ids=["array", "inside an event"],
)
def test_a_record_of_millions_fails_as_one_event_that_keeps_its_bytes(stack, build, cause):
    raw, before = build(), stack.get("events")["total"]
    stack.produce([raw, run_event("after_millions")], compression_type="lz4")
    stack.drain()
    failed = stack.request("GET", f"events/{event_id_of(raw)}")
    assert (failed.json()["error"]["code"], cause in failed.text) == ("TOO_LARGE", True)
    assert stack.request("GET", f"events/{event_id_of(raw)}/raw").content == raw
    assert stack.get("events")["total"] == before + 2


def test_punctuation_inside_strings_counts_as_no_value():
    assert code_of(with_extra(b'"' + b',[{\\"' * (MAX_VALUES // 2) + b'"')) is None


def test_a_replays_payload_may_not_hold_millions_of_values(stack):
    body = b'{"payload":' + with_extra(array_of(b"0", MAX_VALUES)) + b"}"
    reply = stack.request("POST", f"events/{event_id_of(b'any')}/replay", data=body)
    assert (reply.status_code, "JSON values" in reply.text) == (413, True)


def test_a_gzip_bomb_is_refused(stack):
    bomb = gzip_bomb(1024)
    assert len(bomb) < 2 * MIB
    reply = stack.request("POST", SINGLE, data=bomb, headers={"Content-Encoding": "gzip"})
    assert (reply.status_code, reply.json()["code"]) == (413, "PAYLOAD_TOO_LARGE")


def test_100000_levels_of_nesting_are_refused(stack):
    reply = stack.request("POST", SINGLE, data=nested_event(100_000))
    assert (reply.status_code, reply.json()["errorCode"]) == (400, "TOO_DEEP")
