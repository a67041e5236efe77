import json
from urllib.parse import quote

import pytest

from tests.support.events import (
    at,
    column_lineage_facet,
    dataset,
    dataset_event,
    facet,
    new_run_id,
    parent_facet,
    run_event,
    schema_facet,
    symlinks_facet,
)
from tests.support.replies import assert_error

SEARCHED = ["a.b", "axb", "Cost (EUR)", "x[1]*", "back\\slash", "$^|+?", "Straße"]


def described(name, seconds=0, **facets):
    return dataset_event(dataset(name, **facets), time=at(seconds))


def lifecycle(change):
    return facet(lifecycleStateChange=change)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("a.b", ["a.b"]),
        (".*", []),
        ("t (eur", ["Cost (EUR)"]),
        ("[1]*", ["x[1]*"]),
        ("\\", ["back\\slash"]),
        ("^|", ["$^|+?"]),
        ("STRASSE", ["Straße"]),
    ],
)
def test_search_takes_any_part_of_a_name_as_plain_text(catalog, text, found):
    catalog.post(*(dataset_event(dataset(name, "searched")) for name in SEARCHED))
    assert catalog.names(namespace="searched", q=text) == found


def test_identity_is_type_namespace_and_name_as_spelled(catalog):
    spellings = [("id.a.b", "c"), ("id.a", "b.c"), ("id.a", "B.c"), ("id.a", "b.c ")]
    catalog.post(run_event("b.c", namespace="id.a", inputs=[dataset(name, ns) for ns, name in spellings]))
    assert catalog.names(namespace="id.a", type="dataset") == ["B.c", "b.c", "b.c "]
    assert [asset["type"] for asset in catalog.all("assets", name="b.c")] == ["dataset", "job"]
    assert catalog.names(namespace="id.a.b") == ["c"]


def test_tags_and_owners_filter_by_their_latest_facet(catalog):
    def labelled(name, seconds, owner, tier):
        owners, tags = [{"name": owner, "type": "TEAM"}], [{"key": "tier", "value": tier}]
        return described(name, seconds, ownership=facet(owners=owners), tags=facet(tags=tags))

    catalog.post(labelled("ledger", 2, "finance", "gold"), labelled("clicks", 0, "growth", "bronze"))
    catalog.post(labelled("ledger", 1, "growth", "bronze"))
    assert catalog.names(tag="tier") == ["clicks", "ledger"]
    assert catalog.names(tag="tier=gold") == catalog.names(owner="finance") == ["ledger"]
    assert catalog.names(tag="tier=bronze") == catalog.names(owner="growth") == ["clicks"]
    assert catalog.names(tag="tier=gold", owner="growth") == []
    ledger = catalog.asset("ledger")
    assert ledger["owners"] == [{"name": "finance", "type": "TEAM"}]
    assert ledger["tags"] == [{"key": "tier", "value": "gold"}]


def test_the_latest_facet_of_each_name_wins_until_it_is_deleted(catalog):
    catalog.post(
        described("merged", 2, size=facet(rows=2), gone=facet(_deleted=True)),
        described("merged", 1, size=facet(rows=1, bytes=8), kept=facet(note="old"), gone=facet(note="x")),
        described("merged", 3),
    )
    merged = catalog.asset("merged")
    assert merged["facets"] == {"size": facet(rows=2), "kept": facet(note="old")}
    assert (merged["firstSeen"], merged["lastSeen"]) == (at(1), at(3))


def test_a_facet_that_changes_only_its_value_shows_the_latest(catalog):
    for seconds in (1, 3, 2):
        catalog.post(described("growing", seconds, size=facet(rows=seconds)))
    assert catalog.asset("growing")["facets"]["size"]["rows"] == 3


def test_each_dataset_of_an_event_keeps_its_own_facets(catalog):
    inputs = [dataset(name, mark=facet(of=name)) for name in ("own_z", "own_a")]
    output = dataset("own_m", mark=facet(of="own_m")) | {"outputFacets": {"outputStatistics": facet()}}
    catalog.post(
        run_event("own_job", inputs=inputs, outputs=[output], job_facets={"mark": facet(of="own_job")})
    )
    for name in ("own_z", "own_a", "own_m", "own_job"):
        assert catalog.asset(name)["facets"] == {"mark": facet(of=name)}


def test_a_struct_is_a_column_followed_by_its_fields(catalog):
    geo = {"name": "geo", "type": "struct", "fields": [{"name": "lat", "type": "double"}]}
    address = {"name": "address", "type": "struct", "fields": [{"name": "city", "description": "Town"}, geo]}
    catalog.post(described("nested", schema=facet(fields=[address, {"name": "id", "type": "int"}])))
    assert [tuple(column.values()) for column in catalog.asset("nested")["columns"]] == [
        ("address", "struct", None),
        ("address.city", None, "Town"),
        ("address.geo", "struct", None),
        ("address.geo.lat", "double", None),
        ("id", "int", None),
    ]


def test_each_distinct_schema_is_kept_with_what_it_changed(catalog):
    old, new = schema_facet("city", id="int"), schema_facet("country", id="bigint")
    catalog.post(*(described("evolving", s, schema=schema) for s, schema in [(3, new), (2, old), (1, old)]))
    path = f"assets/{catalog.id_of('evolving')}/schemas"
    first, second = catalog.all(path)
    assert (first["firstSeen"], first["lastSeen"], first["added"]) == (at(1), at(2), ["city", "id"])
    assert (second["firstSeen"], second["added"], second["removed"]) == (at(3), ["country"], ["city"])
    assert second["retyped"] == [{"name": "id", "from": "int", "to": "bigint"}]
    assert catalog.asset("evolving")["columns"] == second["columns"]
    assert catalog.get(path, offset=1) == {"total": 2, "offset": 1, "limit": 50, "schemas": [second]}


def test_a_dropped_dataset_is_deleted_until_another_run_writes_it_without_failing(catalog):
    dropping, dropped = new_run_id(), dataset("phoenix", lifecycleStateChange=lifecycle("DROP"))
    catalog.post(
        run_event("drop", "START", run_id=dropping, time=at(1), outputs=[dropped]),
        run_event("drop", run_id=dropping, time=at(2), outputs=["phoenix"]),
        run_event("fill", time=at(0), outputs=["phoenix"]),
        run_event("fill", "FAIL", time=at(3), outputs=["phoenix"]),
        run_event("read", time=at(4), inputs=["phoenix"]),
    )
    assert catalog.asset("phoenix")["deleted"] is True
    catalog.post(run_event("fill", time=at(5), outputs=["phoenix"]))
    assert catalog.asset("phoenix")["deleted"] is False
    assert catalog.graph("phoenix", asOf=at(4)).nodes["phoenix"]["deleted"] is True


def test_an_alias_is_listed_at_both_ends(catalog):
    catalog.post(described("/lake/stock", symlinks=symlinks_facet(dataset("db.stock", "hive://metastore"))))
    for name, other in (("/lake/stock", "db.stock"), ("db.stock", "/lake/stock")):
        assert [alias["id"] for alias in catalog.asset(name)["aliases"]] == [catalog.id_of(other)]


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        ("mysql://ann:pw@one.example:3306", "mysql://one.example:3306"),
        ("sqlserver://two.example;password=pw;db=x", "sqlserver://two.example;db=x"),
        ("abfss://container@account.example", "abfss://container@account.example"),
    ],
)
def test_a_namespace_is_the_same_with_and_without_its_password(catalog, written, kept):
    catalog.post(dataset_event(dataset("t", written)), dataset_event(dataset("t", kept)))
    for spelling in (written, kept):
        assert [asset["namespace"] for asset in catalog.all("assets", namespace=spelling)] == [kept]


def test_credentials_are_in_the_payload_and_in_no_other_reply_or_log(catalog):
    secret = "s3cr3t-w0rd"
    uri = f"postgres://ann:{secret}@vault.example:5432"
    source = dataset(f"https://files.example/in.csv?token={secret}", uri)
    lineage = column_lineage_facet(id=[(source, "id")])
    lineage["fields"]["id"]["inputFields"][0]["transformations"] = [{"type": "DIRECT", "description": uri}]
    target = dataset(
        "vault_out",
        uri,
        dataSource=facet(uri=uri),
        documentation=facet(description=f"From {uri}"),
        schema=facet(fields=[{"name": "id", "description": uri}]),
        ownership=facet(owners=[{"name": uri}]),
        tags=facet(tags=[{"key": "origin", "value": uri}]),
        symlinks=symlinks_facet(dataset("vault_alias", uri)),
        columnLineage=lineage,
    ) | {"outputFacets": {"target": facet(url=uri)}}
    run_facets = {
        "environmentVariables": facet(environmentVariables=[{"name": "DB_PASSWORD", "value": secret}]),
        "errorMessage": facet(message=f"cannot reach {uri}", stackTrace=uri),
        "parent": parent_facet(f"dag {uri}", namespace=uri),
    }
    event = run_event(
        f"copy {uri}", namespace=uri, inputs=[source], outputs=[target], run_facets=run_facets, producer=uri
    )
    catalog.post(event)

    [record] = catalog.all("events", runId=event["run"]["runId"])
    paths = ["events", "assets", "namespaces", "runs", "relations", f"runs/{record['runId']}"]
    paths += [f"relations/{each}" for each in record["relationsCreated"]]
    for each in record["assetsCreated"]:
        paths += [f"assets/{each}", f"assets/{each}/schemas"]
        paths += [f"graph?asset={each}&view={view}" for view in ("jobs", "datasets", "columns")]
    assert [path for path in paths if secret in json.dumps(catalog.get(path, limit=1000))] == []
    assert catalog.asset("vault_out")["facets"]["dataSource"]["uri"] == uri.replace(secret, "***")
    assert secret not in catalog.deployment.api.log + catalog.deployment.worker.log
    assert catalog.get(f"events/{record['id']}")["payload"] == event


@pytest.mark.parametrize("odd", ["nul\0here", "half\ud83dpair", "<b>$x.y</b>\n😀"], ids=ascii)
def test_any_text_serves_as_a_name_in_every_reply_and_filter(catalog, odd):
    def get(path, **params):
        query = "&".join(f"{key}={quote(value, errors='surrogatepass')}" for key, value in params.items())
        return catalog.get(f"{path}?{query}")

    source = dataset(f"in {odd}", odd)
    facets = {
        odd: facet(**{odd: odd}),
        "schema": schema_facet(odd),
        "ownership": facet(owners=[{"name": odd}]),
        "tags": facet(tags=[{"key": odd, "value": odd}]),
        "columnLineage": column_lineage_facet(**{odd: [(source, odd)]}),
    }
    catalog.post(
        run_event(odd, namespace=odd, run_id=odd, inputs=[source], outputs=[dataset(odd, odd, **facets)])
    )

    [found] = get("assets", namespace=odd, name=odd, type="dataset", q=odd, owner=odd, tag=odd)["assets"]
    detail = get(f"assets/{found['id']}")
    assert (detail["name"], detail["columns"][0]["name"], detail["facets"]) == (odd, odd, facets)
    [run] = get("runs", runId=odd, jobNamespace=odd, jobName=odd)["runs"]
    assert get(f"runs/{run['id']}")["inputs"][0]["name"] == source["name"]
    walked = get("graph", asset=found["id"], column=odd)["nodes"]
    assert [(node["name"], node["tracedColumns"]) for node in walked] == [(odd, [odd]), (f"in {odd}", [odd])]
    assert odd in [row["namespace"] for row in catalog.all("namespaces")]


def test_namespaces_count_their_datasets_and_jobs(catalog):
    used = [dataset(name, "counted") for name in "ab"]
    catalog.post(
        run_event("j", namespace="counted", time=at(7), inputs=used), dataset_event(dataset("c", "d"))
    )
    rows = catalog.all("namespaces")
    assert {"namespace": "counted", "datasets": 2, "jobs": 1, "lastSeen": at(7)} in rows
    assert sum(row["datasets"] + row["jobs"] for row in rows) == catalog.get("assets")["total"]
    assert catalog.get("namespaces", offset=1, limit=1)["namespaces"] == rows[1:2]


@pytest.mark.parametrize(
    "path", ["assets/nonsense", f"assets/asset-{'0' * 32}", f"assets/asset-{'0' * 32}/schemas"]
)
def test_an_unknown_asset_is_not_found(catalog, path):
    assert_error(catalog.request("GET", path), 404)
