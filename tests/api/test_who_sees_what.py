"""Every route of every dialect is called with each kind of token, on data with planted credentials.

The routes come from `/openapi.json`. A new one is walked by itself, and fails here until `values` can fill
its parameters.
"""

import itertools
import re
from urllib.parse import quote

import pytest
import requests

from tests.support.changes import hours_ago, logged, published
from tests.support.deployment import Deployment
from tests.support.events import column_lineage_facet, dataset, facet, parent_facet, run_event, schema_facet
from tests.support.replaying import broken, id_of, replay
from tests.support.subscriber import Subscriber
from tests.support.subscribing import Watch, webhook
from tests.support.waiting import eventually
from wakeline_api.tokens import issue_token
from wakeline_schemas.ids import datazone_id, parse_event_id
from wakeline_tools.stack.ports import LOOPBACK

PLANTED = re.compile(r"zq7[a-z]+")
SQL = "COPY orders FROM 's3://lake' CREDENTIALS=(AWS_SECRET_KEY='zq7sql') PASSWORD 'zq7sql' -- version {}"
MASKED_DESCRIPTION = "etl:***@files"
IN_PAYLOADS = {"zq7sql", "zq7uri", "zq7error", "zq7facet", "zq7invalid", "zq7broken"}
GRANTS = {
    "browse": {"browse"},
    "read": {"browse", "read"},
    "write": {"write"},
    "confined": {"browse", "read", "write"},
    "admin": {"browse", "read", "write", "admin"},
}


def leaking_run(age, event_type):
    # Nothing marks this one as a credential, so no masking can find it.
    unmarked = {"settings": facet(args=["-p", "zq7facet"])}
    source = dataset("raw", "pg://etl:zq7uri/a@db", schema=schema_facet("id"), **unmarked)
    output = dataset(
        "orders",
        "shop",
        schema=schema_facet("id", f"since{age}"),
        tags=facet(tags=[{"key": "pii", "value": "true"}]),
        documentation=facet(description="From https://etl:zq7uri@files/a?token=zq7uri", more="zq7facet"),
        dataSource=facet(name="warehouse", uri="pg://etl:zq7uri@db"),
        columnLineage=column_lineage_facet(id=[(source, "id")]),
        **unmarked,
    )
    error = facet(message="Login refused: password=zq7error", stackTrace="at open(pg://etl:zq7error@db)")
    return run_event(
        "load",
        event_type,
        time=hours_ago(age),
        inputs=[source | {"inputFacets": unmarked}],
        outputs=[
            output | {"outputFacets": unmarked | {"outputStatistics": facet(rowCount=7, by="zq7facet")}}
        ],
        job_facets=unmarked
        | {
            "sourceCodeLocation": facet(url="https://ci:zq7uri@git/load"),
            "sql": facet(query=SQL.format(age), session="zq7facet"),
        },
        run_facets=unmarked
        | {"parent": parent_facet("nightly")}
        | ({"errorMessage": error | {"context": "zq7facet"}} if event_type == "FAIL" else {}),
    )


@pytest.fixture(scope="module")
def receiver():
    with Subscriber(lambda request: 400 if "refusing" in request.path else 200) as subscriber:
        yield subscriber


@pytest.fixture(scope="module")
def stack(services, tmp_path_factory):
    settings = {"webhook_allow": LOOPBACK, "changes_topic": True, "log_level": "debug", "access_log": True}
    with Deployment(services, tmp_path_factory.mktemp("walk"), **settings) as deployment:
        yield deployment.start()


@pytest.fixture(scope="module")
def values(stack, receiver):
    """Plants the credentials. By a parameter's name, values that lead to them."""
    hooks = [webhook(f"{receiver.url}/{path}/zq7hook?key=zq7query") for path in ("taking", "refusing")]
    watch = Watch(stack, *hooks, webhook(f"{receiver.url}/zq7chat", "Slack"), input={}, retries=0)
    watch.replace("/destinations/0/readTimeout", 30)
    runs = [leaking_run(3, "COMPLETE"), leaking_run(2, "COMPLETE"), leaking_run(1, "FAIL")]
    failures = [broken("load", time="zq7invalid", eventType="zq7invalid"), b'{"key": zq7broken']
    stack.produce([*runs, *failures])
    stack.drain()
    patch = [{"op": "test", "path": "/eventTime", "value": "zq7patch"}]
    replays = [
        replay(stack, filter={"status": "failed"}, dryRun=True),
        replay(stack, id_of(failures[0]), patch=patch),
        replay(stack, id_of(failures[0]), payload=failures[0] | {"producer": "other"}, dryRun=True),
    ]
    eventually(lambda: stack.get("problems")["total"] and watch.read("failedEvents"))
    eventually(lambda: any(MASKED_DESCRIPTION.encode() in each.body for each in receiver.requests))
    events = [id_of(event) for event in (runs[-1], *failures)]
    stored = [each["id"] for kind in ("assets", "runs", "relations") for each in stack.all(kind)]
    run_ids = [run["run"]["runId"] for run in runs[1:]]
    versions = [
        stack.get(f"/api/v1/namespaces/shop/{asset}/versions")["versions"][0]["version"]
        for asset in ("jobs/load", "datasets/orders")
    ]
    return {
        "id": [*stored, *events, *run_ids, watch.id, *(each["id"] for each in replays)],
        "identifier": [datazone_id(parse_event_id(event)) for event in events],
        "domainIdentifier": [stack.settings.datazone_domain],
        "namespace": ["shop", "pg://db"],
        "name": [watch.name, "load", "orders", "raw", "warehouse"],
        "version": ["0.1", "0.2", *versions],
        "destinationId": watch.destinations,
        "alertType": ["notification"],
        "asset": [each["id"] for each in stack.all("assets")],
        "runId": run_ids,
        "nodeId": ["job:shop:load", "dataset:shop:orders"],
        "q": ["o"],
        "tag": ["pii"],
        "type": ["RUN", "JOB"],
        "period": ["DAY"],
        "generatedFrom": ["2000-01-01T00:00:00Z"],
        "generatedBefore": ["2100-01-01T00:00:00Z"],
        "page": [0],
        "timestamp": [0],
        "entityCreated": ["*"],
        "entityUpdated": ["*"],
    }


def requests_for(path, operation, values):
    """Each way to fill what it requires, alone and with each optional parameter that we have values for."""
    parameters = operation["parameters"]
    required = [each["name"] for each in parameters if each["required"]]
    for chosen in itertools.product(*(values.get(name, ["x"]) for name in required)):
        query = dict(zip(required, chosen, strict=True))
        url = re.sub(r"\{(\w+)\}", lambda found: quote(query.pop(found[1]), safe=""), path)  # noqa: B023
        options = [{}]
        for each in (each for each in parameters if not each["required"]):
            known = [True] if each["schema"].get("type") == "boolean" else values.get(each["name"], ())
            options += [{each["name"]: value} for value in each["schema"].get("enum", known)]
        yield url, [query | option for option in options]


class Walk:
    def __init__(self, stack, session):
        self._stack, self._session = stack, session
        self.tokens = {kind: issue_token(stack.settings, [kind], 3_600, kind) for kind in GRANTS["admin"]}
        self.tokens["confined"] = issue_token(stack.settings, ["admin"], 3_600, "confined", ["other"])
        self.tokens["revoked"] = issue_token(stack.settings, ["admin"], 3_600, "revoked")
        assert stack.cli("token", "revoke", self.tokens["revoked"]).returncode == 0
        self.statuses = {}  # by route, its scope and the kind of token
        self.texts = {kind: {} for kind in [*self.tokens, None]}
        self.never_answered = []

    def call(self, kind, method, url, query=None, body=None):
        headers = {"Authorization": f"Bearer {self.tokens[kind]}"} if kind else {}
        reply = self._session.request(
            method, self._stack.url + url, params=query, json=body, headers=headers, timeout=120
        )
        self.texts[kind][f"{method} {reply.url}"] = f"{reply.headers}{reply.text}"
        return reply.status_code

    def visit(self, method, path, operation, values):
        scope = operation["security"][0]["bearer"][0] if operation["security"] else None
        if method == "GET":
            calls = self._answered(path, operation, values, "browse" if scope == "browse" else "admin")
        elif scope == "browse":
            bodies = [leaking_run(0, "COMPLETE"), {"ids": values["id"]}]
            calls = [
                (path, None, body) for body in bodies if self.call("admin", method, path, None, body) == 200
            ]
        else:  # names nothing and sends nothing, so that it changes nothing
            calls = [(re.sub(r"\{\w+\}", "x", path), None, None)]
        if not calls:
            self.never_answered.append(f"{method} {path}")
        for kind in self.texts if calls else ():
            # `browse` has made every GET that it may already.
            makes_all = (kind == "read" and scope == "read") or (kind == "browse" and method != "GET")
            for call in calls if makes_all else calls[:1]:
                self.statuses[method, path, scope, kind] = self.call(kind, method, *call)

    def _answered(self, path, operation, values, kind):
        calls = []
        for url, queries in requests_for(path, operation, values):
            for query in queries:
                if (status := self.call(kind, "GET", url, query)) == 200:
                    calls.append((url, query, None))
                elif status == 404:
                    break
                assert status < 500, (url, query)
        return calls


@pytest.fixture(scope="module")
def walk(stack, values):
    with requests.Session() as session:
        session.trust_env = False
        walk = Walk(stack, session)
        for path, operations in stack.get("/openapi.json")["paths"].items():
            for method, operation in operations.items():
                walk.visit(method.upper(), path, operation, values)
    return walk


def planted_in(texts):
    return {place: set(found) for place, text in texts.items() if (found := PLANTED.findall(text))}


def test_the_walk_gets_an_answer_from_every_route_that_reads(walk):
    assert walk.never_answered == []
    assert len({key[:2] for key in walk.statuses}) > 80


def test_each_kind_of_token_passes_where_its_scope_does_and_nowhere_else(walk):
    def expected(path, scope, kind):
        if scope is not None and kind not in GRANTS:
            return 401
        may_retire = kind == "confined" and path.endswith("/retire")
        return "passes" if scope is None or scope in GRANTS[kind] or may_retire else 403

    wrong = {
        key: status
        for key, status in walk.statuses.items()
        if (status if status in (401, 403, 500) else "passes") != expected(*key[1:])
    }
    assert wrong == {}


@pytest.mark.parametrize("kind", ["browse", "write", "revoked", None])
def test_no_reply_holds_a_credential_or_a_webhooks_address(walk, receiver, kind):
    assert planted_in(walk.texts[kind]) == {}
    address = receiver.url.removeprefix("http://")
    assert [place for place, text in walk.texts[kind].items() if address in text] == []


def test_browse_still_shows_the_text_around_them(walk):
    shown = "".join(walk.texts["browse"].values())
    for text in (
        "PASSWORD '***' -- version 1",
        "Login refused: password=***",
        '"rowCount":7',
        "lastFailedAt",
    ):
        assert text in shown


def test_read_does_see_them(walk, receiver):
    seen = set().union(*planted_in(walk.texts["read"]).values())
    assert seen == IN_PAYLOADS | {"zq7hook"}
    assert any(receiver.url in text for text in walk.texts["read"].values())


def test_no_log_or_change_event_holds_one(walk, stack, receiver):
    entries = logged(stack)
    texts = {f"change {offset}": body.decode() for offset, body in entries.items()}
    texts |= {f"topic {offset}": value.decode() for offset, _, value in published(stack, len(entries))}
    texts |= {f"webhook {number}": each.body.decode() for number, each in enumerate(receiver.requests)}
    telling = {place.split()[0] for place, text in texts.items() if MASKED_DESCRIPTION in text}
    assert telling == {"change", "topic", "webhook"}
    texts |= {process.log_file.name: process.log for process in (stack.api, stack.worker)}
    assert "event failed" in stack.worker.log
    assert planted_in(texts) == {}
    assert [kind for kind, token in walk.tokens.items() if token in stack.api.log] == []
