"""Races and faults that are staged with the store and a dispatcher inside the test's process."""

import asyncio
import secrets
import uuid
from dataclasses import replace

import pytest
from structlog.testing import capture_logs

from tests.support.subscriber import HANG
from tests.support.waiting import eventually
from wakeline_schemas import jsontext
from wakeline_schemas.settings import Settings
from wakeline_schemas.subscriptions.model import Destination, Subscription
from wakeline_store.mongo.compression import compress
from wakeline_store.store import Store
from wakeline_tools.stack.ports import LOOPBACK
from wakeline_worker.dispatching import Dispatcher

FIRST = Destination(id="first", endpoint="http://hooks.test")
SUBSCRIPTION = Subscription(id="s", name="s", destinations=(FIRST,))
IN_SHOP = {"name": "filterByFqn", "effect": "include", "arguments": [{"input": ["shop"]}]}


@pytest.fixture
async def store(services):
    opened = Store(Settings(mongo_url=services.mongo_url, mongo_db=f"test-{secrets.token_hex(6)}"))
    yield opened
    await opened.client.drop_database(opened.database)
    opened.close()


@pytest.fixture
async def dispatch(store):
    stopping, tasks = asyncio.Event(), []

    def start(allow=LOOPBACK):
        tasks.append(asyncio.create_task(Dispatcher(Settings(webhook_allow=allow), store).run(stopping)))

    yield start
    assert not any(task.done() for task in tasks)
    stopping.set()
    await asyncio.gather(*tasks)


async def extend_log(store, *bodies):
    latest = (await store.changes.head()).offset
    row = {"timestamp": 0, "eventType": "entityCreated", "entityType": "table", "subject": b""}
    rows = [row | {"_id": n, "body": compress(body)} for n, body in enumerate(bodies, latest + 1)]
    await store.changes.collection.insert_many(rows)
    await store.database["meta"].replace_one(
        {"_id": "changes"}, {"offset": rows[-1]["_id"], "timestamp": 0}, upsert=True
    )


def change(name="shop.orders"):
    event = {"id": "1", "eventType": "entityCreated", "entityType": "table", "entityId": "1", "timestamp": 0}
    event |= {"previousVersion": 0.1, "currentVersion": 0.1, "userName": "u", "entity": "{}"}
    return jsontext.dumps(event | {"entityFullyQualifiedName": name})


async def subscribe(store, url, kind="Webhook", filters=()):
    key = str(uuid.uuid4())
    destination = {"id": "first", "type": kind, "enabled": True, "timeout": 60, "readTimeout": 60}
    document = {"id": key, "name": key, "alertType": "Notification", "version": 0.1, "enabled": True}
    document |= {"retries": 3, "batchSize": 10, "pollInterval": 1, "filteringRules": {"resources": ["all"]}}
    document["input"] = {"filters": list(filters), "actions": []}
    document["destinations"] = [destination | {"config": {"endpoint": url, "httpMethod": "POST"}}]
    await store.subscriptions.save(document)
    subscription = await store.subscriptions.get(key)
    await store.deliveries.reconcile(subscription)
    return subscription


async def until(condition):
    loop = asyncio.get_running_loop()
    await asyncio.to_thread(eventually, lambda: asyncio.run_coroutine_threadsafe(condition(), loop).result())


async def position(store, subscription=SUBSCRIPTION):
    return (await store.deliveries.reconcile(subscription)).positions["first"]


async def test_a_stale_holder_can_neither_move_a_position_nor_mark_it_failed(store):
    deliveries = store.deliveries
    await deliveries.reconcile(SUBSCRIPTION)
    tried = (await deliveries.advance("s", "first", 1, 3, {})).positions["first"]
    await deliveries.advance("s", "first", 2, 0, {})
    assert await deliveries.stay("s", "first", tried, {"status": "failed"}) is None
    assert await deliveries.advance("s", "first", 1, 4, {}) is None
    assert await position(store) == replace(tried, token=2)


async def test_a_send_in_flight_cannot_undo_a_sync(store):
    tried = await position(store)
    await extend_log(store, *[change()] * 5)
    await store.deliveries.sync_offset(SUBSCRIPTION)
    assert await store.deliveries.stay("s", "first", tried, {"attempts": 1}) is None
    progress = await store.deliveries.advance("s", "first", 0, 1, {})
    assert (progress.starting_offset, progress.current_offset) == (5, 5)


async def test_a_later_destination_starts_at_the_end_and_an_old_revision_cannot_remove_it(store):
    await store.deliveries.reconcile(SUBSCRIPTION)
    await extend_log(store, change(), change())
    both = (replace(FIRST, enabled=False), replace(FIRST, id="second"))
    await store.deliveries.reconcile(replace(SUBSCRIPTION, revision=2, destinations=both))
    progress = await store.deliveries.reconcile(SUBSCRIPTION)
    assert {name: each.offset for name, each in progress.positions.items()} == {"first": 0, "second": 2}
    assert (progress.current_offset, await store.deliveries.slowest_offset()) == (2, 0)


@pytest.mark.parametrize("stage", ["filter", "render"])
async def test_an_event_that_we_cannot_handle_is_recorded_and_passed(store, dispatch, subscriber, stage):
    receiver = subscriber()
    await store.open()
    options = {"filters": [IN_SHOP]} if stage == "filter" else {"kind": "Slack"}
    subscription = await subscribe(store, receiver.url, **options)
    await extend_log(
        store, change(), b"{}", change("other.orders" if stage == "filter" else "shop.a"), change()
    )
    dispatch()
    await asyncio.to_thread(eventually, lambda: 4 in receiver.accepted)
    assert receiver.offsets == ([1, 4] if stage == "filter" else [1, 3, 4])
    [record] = await store.deliveries.outcomes.failures(subscription.id, "PUBLISHER", 10, 0)
    assert record.entry.offset == 2


async def test_no_event_is_passed_while_the_filters_cannot_read_the_graph(store, dispatch, subscriber):
    receiver = subscriber()
    await store.open()
    await subscribe(store, receiver.url, filters=[IN_SHOP])
    await extend_log(store, change(), change())
    await store.database["meta"].update_one({"_id": "format"}, {"$inc": {"version": 1}})
    with capture_logs() as logs:
        dispatch()
        await asyncio.to_thread(eventually, lambda: logs)
    await store.database["meta"].update_one({"_id": "format"}, {"$inc": {"version": -1}})
    assert logs[0]["event"] == "delivery interrupted"
    await asyncio.to_thread(eventually, lambda: receiver.accepted == [1, 2])


async def test_a_subscription_that_cannot_be_read_stops_no_other(store, dispatch, subscriber):
    receiver = subscriber()
    broken = await subscribe(store, receiver.url)
    await store.database["subscriptions"].update_one({"_id": broken.id}, {"$set": {"json": b"{}"}})
    await subscribe(store, receiver.url)
    await extend_log(store, change(), change())
    dispatch()
    await asyncio.to_thread(eventually, lambda: receiver.accepted == [1, 2])


async def test_a_worker_judges_a_saved_address_by_its_own_setting(store, dispatch, subscriber):
    receiver = subscriber()
    subscription = await subscribe(store, receiver.url)
    await extend_log(store, change())
    dispatch(allow="")

    async def is_refused():
        return "WAKELINE_WEBHOOK_ALLOW" in str((await position(store, subscription)).last_failed_reason)

    await until(is_refused)
    assert receiver.connections == 0


async def test_a_worker_that_loses_the_lease_hangs_up(store, dispatch, subscriber):
    receiver = subscriber(HANG)
    await subscribe(store, receiver.url)
    await extend_log(store, change())
    dispatch()
    request = await asyncio.to_thread(receiver.wait_for, 1)
    await store.database["leases"].update_many({}, {"$inc": {"token": 1}})
    await asyncio.to_thread(eventually, lambda: request.was_abandoned, 40)  # before the reply's timeout
    receiver.answer = 200


async def test_a_deletion_that_was_cut_short_is_finished_by_a_worker(store, dispatch, subscriber):
    subscription = await subscribe(store, subscriber().url)
    await store.deliveries.outcomes.save(subscription.id, "first", 0, None)
    await store.subscriptions.delete(subscription.id)
    dispatch()

    async def is_forgotten():
        return await store.deliveries.slowest_offset() is None

    await until(is_forgotten)
    assert await store.deliveries.outcomes.count_events(subscription.id, 0, "successful") == 0


async def test_outcomes_go_when_the_log_prunes_their_events(store):
    await extend_log(store, change(), change(), change())
    outcomes = store.deliveries.outcomes
    for offset in (1, 2, 3):
        await outcomes.save("s", "first", offset, None)
    await store.changes.collection.delete_many({"_id": {"$lte": 2}})
    await outcomes.forget_pruned(["s"])
    assert await outcomes.count_events("s", 3, "successful") == 1
