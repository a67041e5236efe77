import getpass
import json
import re
import uuid

import pytest

from tests.support.deployment import Deployment
from tests.support.events import encode, run_event
from tests.support.subscribing import SUBSCRIPTIONS, Watch, webhook
from tests.support.waiting import eventually
from wakeline_api.service import DIALECTS
from wakeline_api.tokens import issue_token
from wakeline_lineage.parse.parser import event_id_of

PREFIX = "/api/v1/openlineage"
SECRET = "zq7planted"
# They store events, which name their sender, or nothing.
NOT_AUDITED = re.compile(r"/lineage(/batch|/events)?$|/statuses$|/check$|/preview$")


@pytest.fixture(scope="module")
def wakeline(services, tmp_path_factory):
    with Deployment(services, tmp_path_factory.mktemp("audit"), access_log="true") as deployment:
        yield deployment.start()


def admin(wakeline, name):
    return issue_token(wakeline.settings, ["admin"], 600, name)


def test_every_route_that_changes_something_leaves_an_entry(wakeline):
    token, expected = admin(wakeline, "walker"), []
    for route in (route for dialect in DIALECTS for route in dialect.routes):
        for path in route.paths:
            if route.method != "GET" and not NOT_AUDITED.search(path):
                path = re.sub(r"\{(\w+):.*?\}", r"{\1}", path)
                sent = path.replace("{id}", SECRET).replace("{name}", "absent")
                reply = wakeline.request(route.method, sent, token, json={SECRET: SECRET})
                expected.append((f"{route.method} {path}", reply.status_code))
    entries = wakeline.get("audit", actor="walker", limit=100)["entries"]
    assert len(expected) > 15
    assert [(entry["action"], entry["status"]) for entry in reversed(entries)] == expected
    assert all((entry["outcome"] == "succeeded") == (entry["status"] < 400) for entry in entries)
    assert SECRET not in str(entries)


def test_an_entry_says_who_did_what_to_what_and_holds_no_text_of_it(wakeline):
    token, leak = admin(wakeline, "ada"), encode(run_event(SECRET))
    wakeline.produce([leak, encode(run_event(SECRET) | {"eventTime": "never"})])
    wakeline.drain()
    event, [job] = event_id_of(leak), wakeline.all("assets")
    retirement = wakeline.request("POST", f"assets/{job['id']}/retire", token).json()["id"]
    wakeline.request("POST", "failures/dismiss", token, json={"filter": {"jobName": SECRET}})
    wakeline.request("PUT", "rules?dryRun=true", token, json={})
    wakeline.request("DELETE", f"events/{event}?dryRun=true", token)
    wakeline.request("DELETE", f"events/{event}", token)
    watch = Watch(wakeline, webhook("https://hooks.invalid/", secretKey=SECRET), enabled=False)
    wakeline.request("DELETE", f"{SUBSCRIPTIONS}/name/{watch.name}", token)

    entries = wakeline.get("audit", actor="ada")["entries"][::-1]
    assert [(each["target"], each["outcome"], each["details"]) for each in entries] == [
        (job["id"], "succeeded", {"result": retirement}),
        (None, "succeeded", {"dismissed": 1}),
        (event, "succeeded", {}),
        (event, "failed", {}),
        (watch.id, "succeeded", {"name": watch.name, "version": 0.1}),
    ]
    assert SECRET not in str(list(wakeline.database.audit.find()))
    assert wakeline.get("audit", actor="ada", to=entries[1]["time"])["total"] == 1
    shown = wakeline.cli("audit", "--target", event).stdout.splitlines()
    assert shown[1].split()[1:] == ["ada", "failed", "(404)", "DELETE", "/events/{id}", event]
    assert wakeline.get("audit", target=event.upper())["total"] == 2
    by_name = wakeline.request("GET", "audit", params={"target": watch.name})
    assert (by_name.status_code, "not a name" in by_name.text) == (400, True)


def test_commands_that_go_straight_to_the_database_are_recorded(wakeline):
    for command in ("migrate", "prune --before 2001-01-01 --dry-run", "prune --before 2001-01-01", "rebuild"):
        assert wakeline.cli(*command.split()).returncode == 0
    entries = [each for each in wakeline.get("audit")["entries"] if each["via"] == "database"]
    assert [each["action"] for each in entries] == ["wakeline rebuild", "wakeline prune", "wakeline migrate"]
    assert {(each["actor"].split("@")[0], each["outcome"]) for each in entries} == {
        (getpass.getuser(), "succeeded")
    }
    assert entries[1]["details"]["before"].startswith("2001-01-01")


def test_an_action_whose_entry_cannot_be_stored_does_not_happen(wakeline):
    before = wakeline.get("rules")
    wakeline.database.command("collMod", "audit", validator={"never": True})
    try:
        assert wakeline.request("PUT", "rules", json={"namespaces": {"a": "b"}}).status_code >= 500
        assert wakeline.cli("rebuild").returncode == 1
    finally:
        wakeline.database.command("collMod", "audit", validator={})
    assert wakeline.get("rules") == before


def test_the_access_log_has_who_asked_and_no_secret(wakeline):
    token, event = admin(wakeline, "reader"), f"evt-{uuid.uuid4()}"
    wakeline.request("GET", f"events/{event}?token={SECRET}", token)
    wakeline.request("GET", f"events/{token}", SECRET)
    wakeline.request("GET", f"/{SECRET}", token)
    eventually(lambda: "unmatched" in wakeline.api.log)
    lines = [line for line in map(json.loads, wakeline.api.log.splitlines()) if line["event"] == "request"]
    assert [(line["route"], line["id"], line["status"], line["actor"]) for line in lines[-3:]] == [
        (f"{PREFIX}/events/{{id}}", event, 404, "reader"),
        (f"{PREFIX}/events/{{id}}", None, 401, None),
        ("unmatched", None, 404, None),
    ]
    assert SECRET not in wakeline.api.log
    assert token.split(".")[2] not in wakeline.api.log
