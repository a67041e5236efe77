"""Credentials of every form are planted in every place, and only the payload shows them."""

from datetime import UTC, datetime, timedelta

from tests.support.events import dataset, facet, run_event

SECRET = "zq7/planted"
NAMESPACE = f"pg://etl:{SECRET}@db"
SQL = f"COPY INTO t FROM 's3a://KEY:{SECRET}@lake' CREDENTIALS=(AWS_SECRET_KEY='{SECRET}') -- marker"


def leaking_run(hours_ago, event_type, sql):
    output = dataset(
        "orders",
        NAMESPACE,
        documentation=facet(description=sql),
        schema=facet(fields=[{"name": "id", "description": sql}]),
    )
    error = facet(message=f"PASSWORD '{SECRET}' refused", stackTrace=f"at connect(password={SECRET})")
    event = run_event(
        "load",
        namespace=NAMESPACE,
        event_type=event_type,
        time=(datetime.now(UTC) - timedelta(hours=hours_ago)).isoformat(),
        outputs=[output],
        run_facets={"errorMessage": error} if event_type == "FAIL" else {},
    )
    event["job"]["facets"] = {"sql": facet(query=sql)}
    return event


def test_only_the_payload_holds_a_credential(running):
    changed = SQL.replace("INTO t", "INTO u")
    running.produce(
        [
            leaking_run(3, "COMPLETE", SQL),
            leaking_run(2, "COMPLETE", changed),
            leaking_run(1, "FAIL", changed),
        ]
    )
    running.drain()
    paths = ["assets", "runs", "relations", "problems", "stats"]
    paths += [f"runs/{run['id']}" for run in running.all("runs")]
    for asset in running.all("assets"):
        paths += [f"assets/{asset['id']}{part}" for part in ("", "/health", "/history", "/causes", "/impact")]
    every = dict.fromkeys(("entityCreated", "entityUpdated"), "*")
    replies = {path: running.get(path) for path in paths}
    replies["changes"] = running.get("/api/v1/events", timestamp=0, **every)
    events = running.get("events", jobNamespace=NAMESPACE)["events"]
    assert [SECRET in str(running.get(f"events/{event['id']}")["payload"]) for event in events] == [True] * 3
    replies["events"] = events
    replies["logs"] = [path.read_text() for path in running.directory.glob("*.log")]
    assert replies["logs"]

    assert [path for path, reply in replies.items() if "zq7" in str(reply) or "planted" in str(reply)] == []
    for shown in ("PASSWORD '***' refused", "password=***", "INTO u"):
        assert shown in str(replies).replace("\\", "")
    assert "marker" in str(replies["changes"])
    assert running.get("assets", namespace=NAMESPACE, name="orders")["assets"][0]["namespace"] == "pg://db"
