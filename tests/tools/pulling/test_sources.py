"""Pulls from stand-ins that shift, throttle, redirect and fail."""

import asyncio
import json
import time
from datetime import UTC, datetime, timedelta
from email.utils import formatdate
from functools import partial

import pytest
from typer.testing import CliRunner

from tests.support.deployment import Deployment
from tests.support.events import at, encode, job_event, run_event
from tests.support.sources import (
    AWS_VARIABLES,
    DATAZONE_OPTIONS,
    marquez_reply,
    matillion_reply,
    pulling,
    serving,
)
from tests.support.waiting import eventually
from wakeline.main import app
from wakeline_api.tokens import issue_token
from wakeline_lineage.parse.parser import event_id_of
from wakeline_schemas.errors import WakelineError
from wakeline_tools.pulling.retrying import SourceUnavailableError

TOKEN = "token-of-the-source"


@pytest.fixture(scope="module")
def target(services, tmp_path_factory):
    directory = tmp_path_factory.mktemp("target")
    with Deployment(services, directory, create_topic=False, kafka_bootstrap=None) as deployment:
        deployment.start_api()
        yield deployment


@pytest.fixture
def pull(target, tmp_path, monkeypatch):
    """Runs the command in this process, which spares an interpreter's start."""
    monkeypatch.chdir(tmp_path)

    def run(service, server, *options, **env):
        arguments = ["pull", service, "--url", server.url, "--json", *map(str, options)]
        result = CliRunner().invoke(app, arguments, env=target.env | AWS_VARIABLES | env)
        if not isinstance(result.exception, WakelineError | SystemExit | None):
            raise result.exception
        return result

    return run


def events_at(*seconds):
    return [encode(run_event(time=at(each))) for each in seconds]


def stored(target, events):
    return [target.request("GET", f"events/{event_id_of(event)}/raw").content == event for event in events]


def failing_after_a_checkpoint(events, folder):
    def answer(request):
        saved = "".join(file.read_text() for file in folder.rglob("*.json"))
        return (503, {}, b"") if ':2"' in saved else marquez_reply(events, request)

    return answer


def test_marquez_events_of_the_range_arrive_byte_for_byte_despite_ties(target, pull):
    inside, outside = events_at(0, 1, *[5] * 9, 9.999), events_at(-0.001, 10)
    with serving(partial(marquez_reply, inside + outside)) as server:
        result = pull("marquez", server, "--from", at(0), "--to", at(10), "--page-size", 2)
    assert json.loads(result.stdout) == {"sent": 12, "refused": 0}
    assert all(stored(target, inside))
    assert not any(stored(target, outside))
    assert not any("Authorization" in request.headers for request in server.requests)


def test_a_cap_on_the_limit_of_marquez_loses_nothing(target, pull):
    events = events_at(*range(7))

    def answer(request):
        request.query["limit"] = min(int(request.query["limit"]), 3)
        return marquez_reply(events, request)

    with serving(answer) as server:
        assert pull("marquez", server).exit_code == 0
    assert all(stored(target, events))


def test_events_that_marquez_counts_but_does_not_list_are_reported_also_after_a_resume(
    target, pull, tmp_path
):
    events = events_at(1, 100, 200)
    held = events + [encode(job_event("static", time=at(each))) for each in (0, 300, 301)]

    def until_a_checkpoint(request):
        saved = "".join(file.read_text() for file in tmp_path.rglob("*.json"))
        return (503, {}, b"") if ':2:1"' in saved else marquez_reply(held, request)

    answers = [until_a_checkpoint]
    with serving(lambda request: answers[-1](request)) as server:
        assert "503" in str(pull("marquez", server, "--page-size", 2, "--retries", 0).exception)
        answers.append(partial(marquez_reply, held))
        result = pull("marquez", server, "--page-size", 2)
    assert (result.exit_code, json.loads(result.stdout)) == (1, {"sent": 2, "refused": 0, "unlisted": 3})
    assert "3 events that Marquez counts but does not list" in result.stderr
    assert all(stored(target, events))


def strict_matillion_reply(events, request):
    start, end = (
        datetime.fromisoformat(request.query[name]) for name in ("generatedFrom", "generatedBefore")
    )
    if end - start > timedelta(days=31):
        return 400, {}, b'{"detail": "The range is too long."}'
    reply = matillion_reply(events, request)
    return reply if json.loads(reply[2])["results"] else (404, {}, b"{}")


@pytest.mark.parametrize(("options", "sent"), [((), 4), (("--from", at(2), "--to", at(3)), 0)])
def test_matillion_is_read_31_days_at_a_time_and_its_404_is_an_empty_range(target, pull, options, sent):
    events = events_at(0, 1, 31 * 86_400, 100 * 86_400)
    with serving(partial(strict_matillion_reply, events)) as server:
        result = pull("matillion", server, *options)
    assert (result.exit_code, json.loads(result.stdout)["sent"]) == (0, sent)
    assert sum(stored(target, events)) == sent
    assert len(server.requests) < 40 * (datetime.now(UTC).year - 2019)


@pytest.mark.parametrize(("status", "cause"), [(404, "for every range"), (400, "It said")])
def test_a_source_that_refuses_every_range_is_not_taken_for_an_empty_matillion(pull, status, cause):
    with serving(lambda _: (status, {}, b"{}")) as server:
        assert cause in str(pull("matillion", server).exception)
    assert len(server.requests) == 2


def client_of(issuer):
    return {"MATILLION_TOKEN_URL": issuer.url, "MATILLION_CLIENT_ID": "me", "MATILLION_CLIENT_SECRET": TOKEN}


@pytest.mark.parametrize(
    ("lifetime", "refused", "grants"), [(1800, None, 1), (1800, "Bearer t1", 2), (0, None, 4)]
)
def test_client_credentials_give_a_new_token_when_one_expires_or_is_refused(pull, lifetime, refused, grants):
    events = events_at(0)

    def grant(_):
        return 200, {}, encode({"access_token": f"t{len(issuer.requests)}", "expires_in": lifetime})

    def answer(request):
        bearer = request.headers["Authorization"]
        is_valid = bearer == f"Bearer t{len(issuer.requests)}" and bearer != refused
        return matillion_reply(events, request) if is_valid else (401, {}, b"")

    with serving(grant) as issuer, serving(answer) as server:
        assert json.loads(pull("matillion", server, **client_of(issuer)).stdout)["sent"] == 1
    assert len(issuer.requests) == grants
    assert issuer.requests[0].query == {
        "grant_type": "client_credentials",
        "client_id": "me",
        "client_secret": TOKEN,
        "audience": "https://api.matillion.com",
    }


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [(401, TOKEN, "CLIENT_SECRET"), (200, TOKEN, "without a token"), (200, '{"access_token": "t"}', "role")],
)
def test_refused_client_credentials_are_explained_without_the_secret(pull, status, body, cause):
    with (
        serving(lambda _: (status, {}, body.encode())) as issuer,
        serving(lambda _: (401, {}, b"")) as server,
    ):
        result = pull("matillion", server, **client_of(issuer))
    assert cause in str(result.exception)
    assert TOKEN not in f"{result.exception}{result.output}"


@pytest.mark.parametrize("change", ["late", "erased", "late behind the window"])
def test_pages_that_shift_lose_no_event(target, pull, change):
    events, late = events_at(*range(30)), events_at(0.5)
    changes = [change]

    def answer(request):
        is_due = (
            request.query["generatedFrom"] > at(1) if "behind" in change else request.query["page"] == "2"
        )
        if is_due and changes:
            changes.clear()
            events[:] = events[1:] if change == "erased" else events + late
        return matillion_reply(events, request)

    with serving(answer) as server:
        result = pull("matillion", server, "--page-size", 2, "--from", at(0), "--to", at(30))
    assert (result.exit_code, changes) == (0, [])
    assert all(stored(target, events))


@pytest.mark.parametrize("service", ["marquez", "datazone"])
def test_a_throttled_request_waits_as_long_as_it_is_told(pull, service, monkeypatch):
    steps, sleep = [], asyncio.sleep

    async def note_sleep(seconds):
        if seconds:
            steps.append(seconds)
        await sleep(0)

    monkeypatch.setattr(asyncio, "sleep", note_sleep)

    def answer(request):
        steps.append("request")
        if len(server.requests) == 1:
            return 429, {"Retry-After": "1"}, b"{}"
        return 200, {}, b'{"events": [], "totalCount": 0, "items": []}'

    with serving(answer) as server:
        result = pull(service, server, *(DATAZONE_OPTIONS if service == "datazone" else ()))
    assert result.exit_code == 0
    assert steps[:3] == ["request", 1, "request"]


def test_retry_after_may_be_a_date_or_nonsense():
    assert 3000 < SourceUnavailableError("", formatdate(time.time() + 3600, usegmt=True)).wait_seconds <= 3600
    assert SourceUnavailableError("", "soon").wait_seconds == 0


@pytest.mark.parametrize(
    ("status", "cause"),
    [(302, "not followed"), (400, "It said"), (401, "MARQUEZ_TOKEN"), (200, "Check --url"), (503, "503")],
)
def test_a_refusal_is_explained_and_the_token_goes_nowhere_else(pull, tmp_path, status, cause):
    (tmp_path / "token").write_text(f"{TOKEN}\n")
    with (
        serving(partial(marquez_reply, [])) as elsewhere,
        serving(lambda _: (status, {"Location": elsewhere.url}, f"<p>{TOKEN}".encode())) as server,
    ):
        result = pull("marquez", server, "--token-file", "token", "--retries", 0)
    assert cause in str(result.exception)
    assert server.requests[0].headers["Authorization"] == f"Bearer {TOKEN}"
    assert elsewhere.requests == []
    [checkpoint] = tmp_path.rglob("*.json")
    assert TOKEN not in f"{result.exception}{result.output}{checkpoint.read_text()}"


@pytest.mark.parametrize(
    ("options", "sent"),
    [((), 4), (("--restart",), 6), (("--from", "2020-01-01"), 6), (("--token", "e30.e30."), 6)],
)
def test_only_the_same_pull_resumes_a_checkpoint(pull, tmp_path, options, sent):
    events = events_at(0, 0, 100, 100, 200, 200)
    answers = [failing_after_a_checkpoint(events, tmp_path)]
    with serving(lambda request: answers[-1](request)) as server:
        assert pull("marquez", server, "--page-size", 2, "--retries", 0).exit_code == 1
        answers.append(partial(marquez_reply, events))
        assert json.loads(pull("marquez", server, *options).stdout)["sent"] == sent


def test_a_named_file_of_another_pull_or_of_something_else_is_kept(pull, tmp_path):
    (tmp_path / "notes").write_text("mine")
    with serving(lambda _: (503, {}, b"")) as first, serving(partial(marquez_reply, [])) as second:
        pull("marquez", first, "--checkpoint", "place", "--retries", 0)
        assert "differs in: url" in str(pull("marquez", second, "--checkpoint", "place").exception)
        assert "not a checkpoint" in str(
            pull("marquez", second, "--checkpoint", "notes", "--restart").exception
        )
    assert (tmp_path / "notes").read_text() == "mine"


def test_the_checkpoint_does_not_pass_events_that_wakeline_did_not_take(target, pull):
    events = events_at(0, 100, 200)
    read_only = issue_token(target.settings, ["read"], 3600, "tests")
    with serving(partial(marquez_reply, events)) as server:
        assert "403" in str(pull("marquez", server, "--page-size", 1, WAKELINE_TOKEN=read_only).exception)
        assert pull("marquez", server).exit_code == 0
    assert all(stored(target, events))


def test_follow_finds_late_events_in_the_overlap_and_resumes_there(target):
    def aged(**age):
        return encode(run_event(time=(datetime.now(UTC) - timedelta(**age)).isoformat()))

    events = [aged(days=3), aged(minutes=1)]
    outages = []

    def answer(request):
        return outages.pop() if outages else marquez_reply(events, request)

    with serving(answer) as server:
        arguments = ("marquez", "--url", server.url, "--follow", "--interval", "1s", "--retries", 0, "--json")
        with pulling(target, *arguments) as process:
            assert json.loads(process.stdout.readline())["sent"] == 2
            outages.append((503, {}, b""))
            events.append(aged(minutes=30))
            assert json.loads(process.stdout.readline())["sent"] == 1
        events.append(aged(minutes=20))
        server.requests.clear()
        with pulling(target, *arguments):
            eventually(lambda: all(stored(target, events)))
    assert not any(request.query["after"].startswith("1970") for request in server.requests)


def test_a_missing_boto3_has_a_one_line_remedy(target, tmp_path):
    (tmp_path / "boto3.py").write_text("raise ModuleNotFoundError('boto3')")
    options = ("--url", target.url, *DATAZONE_OPTIONS)
    result = target.cli_process(
        "pull", "datazone", *options, env=AWS_VARIABLES | {"PYTHONPATH": str(tmp_path)}
    )
    [line] = result.stderr.splitlines()
    assert (result.returncode, "[datazone]" in line) == (1, True)


@pytest.mark.parametrize(
    ("service", "options", "cause"),
    [
        ("marquez", ("--from", "yesterday"), "ISO 8601"),
        ("marquez", ("--from", at(1), "--to", at(1)), "earlier"),
        ("marquez", ("--follow", "--to", at(1)), "no end"),
        ("marquez", ("--overlap", "long"), "--overlap"),
        ("matillion", ("--page-size", 101), "at most 100"),
        ("datazone", ("--region", "eu-west-1"), "--domain"),
    ],
)
def test_wrong_usage_is_named_before_any_request(pull, service, options, cause):
    with serving(partial(marquez_reply, [])) as server:
        result = pull(service, server, *options)
    assert (result.exit_code, server.requests) == (2, [])
    assert cause in result.stderr
