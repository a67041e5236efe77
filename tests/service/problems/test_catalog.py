"""`/assets` with each asset's health, and the lists of owners and tags."""

import pytest

from tests.support.checking import hourly, owned_by, write
from tests.support.events import facet
from wakeline_schemas.ids import asset_key, public_id
from wakeline_service.problems import checker, evaluating, states


def listed(wakeline, ns, **parameters):
    reply = wakeline.get("assets", namespace=ns, details="true", **parameters)
    assert reply.status_code == 200, reply.text
    page = reply.json()
    assert page["total"] == len(page["assets"])
    return {each["name"]: each["health"] for each in page["assets"]} | {
        each["kind"]: "caveat" for each in page["caveats"]
    }


def tagged(*tags):
    return facet(tags=[{"key": key, "value": value} for key, value in tags])


def test_health_filters_alone_and_with_the_other_filters_and_follows_a_recovery(wakeline, ns):
    wakeline.entries(
        write(ns, "fresh", inputs=["source"]),
        *hourly(ns, "stale", 9),
        write(ns, "broken", 1, "FAIL", ownership=owned_by("sales"), tags=tagged(("tier", "gold"))),
    )
    assert listed(wakeline, ns, health="failed") == {"broken": "failed", "load_broken": "failed"}
    assert listed(wakeline, ns, health="late") == {"stale": "late"}
    assert listed(wakeline, ns, health="unknown") == {"source": "unknown"}
    assert listed(wakeline, ns, health="ok", type="dataset") == {"fresh": "ok"}
    for narrower in ({"owner": "sales"}, {"tag": "tier=gold"}, {"q": "roke", "type": "dataset"}):
        assert listed(wakeline, ns, health="failed", **narrower) == {"broken": "failed"}
        assert listed(wakeline, ns, health="ok", **narrower) == {}
    [broken] = wakeline.get("assets", namespace=ns, health="failed", limit=1).json()["assets"]
    assert (broken["owners"][0]["name"], broken["tags"]) == ("sales", [{"key": "tier", "value": "gold"}])
    assert listed(wakeline, ns, ids=f"{broken['id']},{public_id('asset', bytes(16))}") == {"broken": "failed"}
    wakeline.entries(write(ns, "broken"))
    assert listed(wakeline, ns, health="failed") == {}


def test_a_state_that_awaits_its_check_is_not_the_old_one(wakeline, ns, monkeypatch):
    monkeypatch.setattr(checker, "_READER_SECONDS", 0.2)
    wakeline.entries(write(ns, "orders", 1))
    wakeline.check()
    assert listed(wakeline, ns, type="dataset") == {"orders": "ok"}
    wakeline.entries(write(ns, "orders", ending="FAIL"), write(ns, "new", ending="FAIL"))
    held = wakeline.stores[1].leases.hold("check", 30)
    assert wakeline.run(held.__aenter__())
    every, ok, failed = (
        listed(wakeline, ns, type="dataset", **more) for more in ({}, {"health": "ok"}, {"health": "failed"})
    )
    wakeline.run(held.__aexit__(None, None, None))
    assert every == {"new": "failed", "orders": "failed"}
    assert (ok, failed) == ({"orders": "failed", "unchecked": "caveat"}, {"unchecked": "caveat"})


def test_an_asset_that_cannot_be_judged_is_unchecked(wakeline, ns, monkeypatch):
    wakeline.entries(write(ns, "odd", 2), write(ns, "plain", 2))
    wakeline.check()
    findings_of = evaluating.findings_of

    async def failing(generation, keys, moment):
        if asset_key("dataset", ns, "odd") in keys:
            raise ValueError
        return await findings_of(generation, keys, moment)

    with monkeypatch.context() as patch:
        for module in (evaluating, states):
            patch.setattr(module, "findings_of", failing)
        wakeline.entries(write(ns, "odd", 1, "FAIL"))
        assert listed(wakeline, ns, type="dataset") == {"odd": "unchecked", "plain": "unchecked"}
        wakeline.check()
        assert listed(wakeline, ns, type="dataset") == {"odd": "unchecked", "plain": "ok"}
        assert listed(wakeline, ns, type="dataset", health="ok") == {"plain": "ok", "unchecked": "caveat"}
    wakeline.entries(write(ns, "odd"))
    assert listed(wakeline, ns, type="dataset", health="ok") == {"odd": "ok", "plain": "ok"}


@pytest.mark.parametrize(
    ("name", "value"),
    [("health", "green"), ("ids", "orders"), ("ids", ",".join([public_id("asset", bytes(16))] * 101))],
    ids=["health", "a name", "too many"],
)
def test_a_bad_filter_is_refused_by_name(wakeline, name, value):
    reply = wakeline.get("assets", **{name: value})
    assert (reply.status_code, reply.json()["validationErrors"][0]["path"]) == (400, name)


def test_owners_and_tags_are_listed_once_each(wakeline, ns):
    owners = [f"{ns}.*", f"{ns}a", f"{ns}ab"]
    tags = tagged((ns, "gold"), (f"{ns}x", "y"))
    wakeline.entries(*(write(ns, f"t{n}", ownership=owned_by(owners[n % 3]), tags=tags) for n in range(6)))

    def values(path, start, **more):
        return wakeline.get(path, startsWith=start, **more).json()

    assert values("owners", ns) == {"values": owners, "truncated": False}
    assert values("owners", ns, limit=2) == {"values": owners[:2], "truncated": True}
    assert values("owners", f"{ns}.")["values"] == owners[:1]
    assert values("tags", ns)["values"] == [ns, f"{ns}=gold", f"{ns}x", f"{ns}x=y"]
