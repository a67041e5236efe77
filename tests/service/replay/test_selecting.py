"""Selecting the events that have no producer or no path, and a run by the end of its id."""

import shlex

from tests.support.deployment import Deployment
from tests.support.events import run_event
from tests.support.replaying import ADD_NAMESPACE, broken, counts, printed, replay, store


def test_a_cause_without_a_producer_or_a_path_selects_only_its_own_events(services, tmp_path):
    with Deployment(services, tmp_path, kafka_bootstrap="") as stack:
        stack.start()
        unnamed = store(stack, broken("a") | {"producer": None}, broken("b", producer=""))
        named, whole, _ = store(stack, broken("c"), b"not JSON", run_event())

        def listed(**filters):
            return {event["id"] for event in stack.all("events", **filters)}

        assert listed(errorCode="INVALID_EVENT", hasProducer="false") == set(unnamed)
        assert listed(status="failed", hasProducer="true") == {named}
        assert listed(hasErrorPath="false") == {whole}
        assert listed(hasErrorPath="true") == {*unnamed, named}
        causes = printed(stack.cli("failures", "--has-producer", "false", "--json"))["failures"]
        assert [(cause["count"], cause["producer"]) for cause in causes] == [(2, None), (1, None)]
        assert stack.cli("export", "--has-error-path", "false").stdout.count("\n") == 1

        suggestion = shlex.split(stack.cli("failures").stderr.partition("Next: wakeline ")[2])
        assert "2 events matched" in stack.cli(*suggestion).stdout
        chosen = {"errorCode": "INVALID_EVENT", "hasProducer": False}
        assert counts(replay(stack, filter=chosen, patch=ADD_NAMESPACE)) == (2, 2, 0)
        assert stack.cli("events", "dismiss", "--has-error-path", "false").stdout == "Dismissed 1 failure.\n"
        assert listed(resolved="false") == {named}


def test_a_run_is_found_by_the_end_of_its_id_taken_as_text(stack):
    run_ids = ("0190a1b2-0000-7000-8000-0123abcdef99", "nightly (.*) [1]", "abcdef99 comes first")
    uuid, odd, _ = store(stack, *(run_event("ends", run_id=run_id) for run_id in run_ids))
    for end, expected in (("abcdef99", [uuid]), ("ABCDEF99", [uuid]), ("(.*) [1]", [odd]), ("." * 8, [])):
        assert [event["id"] for event in stack.all("events", runIdEnd=end)] == expected
    assert stack.get("events", runIdEnd="abcdef99", jobName="another")["total"] == 0
    for end in ("short", "a NUL \0 in it"):
        assert stack.request("GET", "events", params={"runIdEnd": end}).status_code == 400
