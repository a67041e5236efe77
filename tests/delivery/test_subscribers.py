"""Delivery as an operator sees it, through the Events API."""

import base64
import hmac

import pytest

from tests.support.deployment import Deployment
from tests.support.events import dataset, dataset_event, facet, run_event
from tests.support.subscriber import HANG, HANG_UP
from tests.support.subscribing import SUBSCRIPTIONS, Watch, webhook
from tests.support.waiting import eventually
from wakeline_tools.stack.ports import LOOPBACK

MARKUP = '<!channel> <users/all> [x](y) <a href="y">'


@pytest.fixture(scope="module")
def wakeline(services, tmp_path_factory):
    directory = tmp_path_factory.mktemp("delivery")
    with Deployment(services, directory, webhook_allow=LOOPBACK, log_level="debug") as deployment:
        yield deployment.start()


@pytest.fixture(autouse=True)
def without_leftovers(wakeline):
    """A later test's receiver may get the same port."""
    yield
    for subscription in wakeline.get(SUBSCRIPTIONS)["data"]:
        wakeline.request("DELETE", f"{SUBSCRIPTIONS}/{subscription['id']}")


def test_a_receiver_can_verify_the_signature_and_gets_no_earlier_event(wakeline, subscriber):
    receiver = subscriber()
    earlier = Watch(wakeline, webhook(subscriber().url))
    earlier.create_tables(1)
    watch = Watch(wakeline, webhook(receiver.url, secretKey="clé"), namespace=earlier.namespace)
    offsets = watch.create_tables(1)
    watch.wait_until_done()
    assert receiver.offsets == offsets
    [request] = receiver.requests
    digest = base64.b64encode(hmac.digest("clé".encode(), request.body, "sha256")).decode()
    assert request.headers["X-OM-Signature"] == f"sha256={digest}"
    assert watch.read("listSuccessfullySentChangeEvents") == [request.json]


def test_a_failing_receiver_gets_everything_in_order_past_the_limit_and_a_restart(wakeline, subscriber):
    waits = []

    def noting_the_wait(answer):
        """Each attempt finds the wait that the failure before it set. `bench.limits` times the waits."""
        [position] = wakeline.database["delivery_progress"].find_one({"_id": watch.id})["positions"].values()
        if position.get("next_attempt"):
            waits.append(position["next_attempt"] - position["last_failed_at"])
        return answer

    receiver = subscriber(lambda _: noting_the_wait(503 if len(receiver.requests) < 2 else HANG))
    watch = Watch(wakeline, webhook(receiver.url), retries=1)
    offsets = watch.create_tables(3)
    waiting = watch.wait_for_status("awaitingRetry")
    assert (waiting["lastFailedStatusCode"], waiting["nextAttempt"] - waiting["lastFailedAt"]) == (503, 1_000)
    assert watch.counts() == (3, 0, 0)

    receiver.answer = lambda _: noting_the_wait(503 if len(receiver.requests) < 3 else HANG)
    at_limit = watch.wait_for_status("retryLimitReached")
    assert "nextAttempt" not in at_limit
    [failed] = eventually(lambda: watch.read("failedEvents"))
    assert (failed["source"], failed["failingSubscriptionId"]) == ("SUBSCRIBER", watch.destinations[0])
    assert failed["changeEvent"] == receiver.requests[0].json
    assert watch.counts() == (2, 0, 1)
    assert watch.read("diagnosticInfo")["currentOffset"] == offsets[0] - 1

    assert wakeline.worker.stop() == 0
    assert watch.status() == at_limit
    receiver.answer, before = (
        lambda _: noting_the_wait(503 if len(receiver.requests) == before + 1 else 200),
        len(receiver.requests),
    )
    wakeline.start_worker()
    watch.wait_until_done()
    assert receiver.offsets == [offsets[0]] * (before + 1) + offsets
    assert list(dict.fromkeys(waits)) == [1_000, 2_000, 4_000]
    assert (watch.status()["status"], watch.counts(), watch.read("failedEvents")) == ("active", (0, 3, 0), [])


def test_a_rejected_message_is_recorded_and_the_next_one_follows(wakeline, subscriber):
    receiver = subscriber(lambda request: 422 if request.offset == receiver.offsets[0] else 200)
    watch = Watch(wakeline, webhook(receiver.url), retries=1)
    first, second = watch.create_tables(2)
    watch.wait_until_done()
    assert receiver.offsets == [first, first, second]
    assert (watch.status()["status"], watch.counts()) == ("active", (0, 1, 1))
    assert [each["status"] for each in watch.read("listEvents")["data"]] == ["successful", "failed"]


def test_editing_a_destination_ends_the_wait_that_the_receiver_asked_for(wakeline, subscriber):
    busy, other = subscriber(429, {"Retry-After": "9999"}), subscriber()
    watch = Watch(wakeline, webhook(busy.url))
    offsets = watch.create_tables(2)
    waiting = watch.wait_for_status("awaitingRetry")
    assert waiting["nextAttempt"] - waiting["lastFailedAt"] == 300_000
    watch.replace("/destinations/0/config/endpoint", other.url)
    watch.wait_until_done()
    assert (busy.offsets, other.offsets) == (offsets[:1], offsets)


def test_a_hanging_receiver_holds_up_neither_ingest_nor_others_and_gets_the_rest(wakeline, subscriber):
    hanging, sibling, stranger = subscriber(HANG), subscriber(), subscriber()
    watch = Watch(wakeline, webhook(hanging.url), webhook(sibling.url))
    Watch(wakeline, webhook(stranger.url), namespace=watch.namespace)
    offsets = watch.create_tables(1)
    stuck = hanging.wait_for(1)
    offsets += watch.create_tables(30)
    eventually(lambda: sibling.accepted == stranger.accepted == offsets)
    assert (hanging.requests, stuck.was_abandoned) == ([stuck], False)
    assert watch.counts() == (31, 0, 0)
    hanging.answer = 200
    watch.wait_until_done()
    assert (hanging.offsets, watch.counts()) == (offsets, (0, 31, 0))


@pytest.mark.parametrize("action", ["disable", "sync", "delete"])
def test_only_the_request_in_flight_outlives_a_pause_a_sync_or_a_deletion(wakeline, subscriber, action):
    receiver, witness = subscriber(HANG), subscriber()
    watch = Watch(wakeline, webhook(receiver.url), enabled=False)
    backlog = watch.create_tables(3)
    watch.replace("/enabled", True)
    receiver.wait_for(1)
    if action == "disable":
        watch.replace("/enabled", False)
    elif action == "sync":
        assert watch.call("PUT", f"/name/{watch.name}/syncOffset")["currentOffset"] == backlog[-1]
    else:
        watch.call("DELETE", f"/{watch.id}")
    receiver.answer = 200
    other = Watch(wakeline, webhook(witness.url), namespace=watch.namespace)
    later = other.create_tables(1)
    other.wait_until_done()
    if action == "sync":
        watch.wait_until_done()
    assert receiver.offsets == backlog[:1] + (later if action == "sync" else [])
    if action == "disable":
        watch.replace("/enabled", True)
        watch.wait_until_done()
        assert receiver.offsets == backlog + later
    if action == "delete":
        outcomes = wakeline.database["delivery_outcomes"]
        eventually(lambda: outcomes.count_documents({"subscription": watch.id}) == 0)


def test_a_failed_send_leaves_no_secret_in_a_log_or_a_reason(wakeline, subscriber):
    receivers = [subscriber(500), subscriber(HANG_UP), subscriber(302, {"Location": "/planted"})]
    config = {"secretKey": "planted", "headers": {"X-Key": "planted"}, "queryParams": {"q": "planted"}}
    destinations = [webhook(f"{each.url}/planted?p=planted", "Slack", **config) for each in receivers]
    watch = Watch(wakeline, *destinations, retries=20)
    watch.create_tables(1)
    shown = [
        watch.wait_for_status(status, n) for n, status in enumerate(["awaitingRetry", "failed", "failed"])
    ]
    watch.replace("/retries", 0)
    eventually(lambda: len(watch.read("failedEvents")) == 3)
    shown += [
        watch.read("failedEvents"),
        watch.call("POST", "/testDestination", json={"destinations": destinations}),
    ]
    logs = "".join(path.read_text() for path in wakeline.directory.glob("*.log"))
    assert all(each.url in logs and each.url in str(shown) for each in receivers)
    assert "planted" not in logs + str(shown)


def test_producers_text_reaches_every_chat_as_text(wakeline, subscriber):
    chats = {kind: subscriber() for kind in ("Slack", "MsTeams", "GChat")}
    watch = Watch(wakeline, *(webhook(chat.url, kind) for kind, chat in chats.items()))
    wakeline.produce([dataset_event(dataset(MARKUP, watch.namespace))])
    chats["Slack"].wait_for(1)
    described = dataset(MARKUP, watch.namespace, documentation=facet(description=MARKUP))
    wakeline.produce([run_event(outputs=[described])])
    slack, teams, google = (chat.wait_for(2).json for chat in chats.values())

    runs = [block["inlines"] for block in teams["attachments"][0]["content"]["body"]]
    assert {run["type"] for [run] in runs} == {"TextRun"}
    lines = [run["text"] for [run] in runs]
    name = f"{watch.namespace}.{MARKUP}".replace('"', "%22")
    assert lines[:3] == ["Table updated", name, f"Added description: {MARKUP}"]
    escaped = [line.replace("<", "&lt;").replace(">", "&gt;") for line in lines]
    texts = [{"type": "plain_text", "text": line, "emoji": False} for line in escaped]
    assert slack == {"text": lines[0], "blocks": [{"type": "section", "text": text} for text in texts]}
    widgets = [{"textParagraph": {"text": line.replace('"', "&quot;")}} for line in escaped]
    card = {"cardId": "change", "card": {"sections": [{"widgets": widgets}]}}
    assert google == {"text": lines[0], "cardsV2": [card]}


def test_a_test_of_destinations_is_concurrent_keeps_their_order_and_stores_nothing(wakeline, subscriber):
    failing = subscriber(500)
    slow = subscriber(lambda _: 200 if failing.requests else HANG)
    body = {"destinations": [webhook(slow.url), webhook(failing.url, "GChat")]}
    reply = wakeline.request("POST", f"{SUBSCRIPTIONS}/testDestination", json=body).json()
    details = [(each["statusDetails"]["status"], each["statusDetails"]["statusInfo"]) for each in reply]
    assert details == [("Success", "OK"), ("Failed", "Internal Server Error")]
    assert len(failing.requests) == 1
    assert wakeline.get(SUBSCRIPTIONS)["data"] == wakeline.get(f"{SUBSCRIPTIONS}/listAllFailedEvents") == []
