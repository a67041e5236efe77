import json
import secrets
from datetime import UTC, datetime

import zstandard

from tests.support.events import (
    column_lineage_facet,
    dataset,
    encode,
    facet,
    parent_facet,
    run_event,
    schema_facet,
)
from tests.support.lineage import whole_lineage
from tests.support.waiting import eventually
from wakeline_lineage.changes.blanking import BLANK, Blanker
from wakeline_lineage.parse.parser import event_id_of
from wakeline_schemas.ids import parse_event_id
from wakeline_store.mongo.compression import VOCABULARY

SECRET = "zq7planted"
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
ZSTD = zstandard.ZstdDecompressor(zstandard.ZstdCompressionDict(VOCABULARY))


def holds_secret(value):
    if isinstance(value, dict):
        return any(map(holds_secret, [*value, *value.values()]))
    if isinstance(value, list):
        return any(map(holds_secret, value))
    if isinstance(value, bytes) and value.startswith(ZSTD_MAGIC):
        value = ZSTD.decompressobj().decompress(value)
    return SECRET.encode() in value if isinstance(value, bytes) else SECRET in str(value)


def collections_with_secret(database):
    return {name for name in database.list_collection_names() if holds_secret(list(database[name].find()))}


def leaking_event():
    """The secret sits in every place from which something is derived."""
    orders = dataset(
        "orders",
        schema=schema_facet("id", f"{SECRET}_column"),
        columnLineage=column_lineage_facet(id=[(f"{SECRET}_source", f"{SECRET}_field")]),
        documentation=facet(description=f"The key is {SECRET}."),
        ownership=facet(owners=[{"name": f"team:{SECRET}"}]),
        tags=facet(tags=[{"key": SECRET, "value": SECRET}]),
        **{f"{SECRET}_facet": facet(value=SECRET)},
    )
    return run_event(
        run_id=f"{SECRET}-run",
        time=datetime.now(UTC).isoformat(),  # recent, so that its result is announced
        inputs=[f"{SECRET}_input"],
        outputs=[orders, f"{SECRET}_output"],
        run_facets={"parent": parent_facet(f"{SECRET}_dag", f"{SECRET}-parent"), "note": facet(text=SECRET)},
        producer=f"https://{SECRET}.example",
        filler=secrets.token_urlsafe(5_000_000),  # too large for one row
    )


def test_an_erased_event_leaves_no_trace_and_stays_away(running):
    running.produce([run_event(inputs=["raw"], outputs=[dataset("orders", schema=schema_facet("id"))])])
    running.drain()
    clean = whole_lineage(running)
    leak, broken = encode(leaking_event()), f"not json: {SECRET}".encode()
    running.produce([leak, broken])
    running.drain()
    assert whole_lineage(running) != clean
    assert collections_with_secret(running.database) >= {"events", "shapes1", "assets1", "runs1", "changes"}

    assert running.request("DELETE", f"events/{event_id_of(leak)}").status_code == 204
    assert running.cli("events", "delete", event_id_of(broken)).returncode == 0
    for redelivered in (False, True):
        if redelivered:
            running.produce([leak, broken])
            assert running.request("POST", "/api/v1/lineage", data=leak).json()["status"] == "erased"
            running.drain()
        assert collections_with_secret(running.database) == set()
        assert running.database.chunks.count_documents({}) == 0
        assert whole_lineage(running) == clean
        assert running.get("events")["total"] == 1
        for method in ("GET", "DELETE"):
            assert running.request(method, f"events/{event_id_of(leak)}").status_code == 404


def test_a_removal_that_was_cut_off_is_finished_before_anything_is_written(running):
    leak = run_event(outputs=[f"{SECRET}_output"])
    running.produce([leak])
    running.drain()
    # What a process leaves behind that dies right after it began.
    key = parse_event_id(event_id_of(encode(leak)))
    running.database.removals.insert_one({"events": [key], "erase": True, "shapes": [], "units": []})
    running.database.meta.update_one({"_id": "state"}, {"$set": {"paused": True}})

    running.produce([run_event("other", outputs=["totals"])])
    running.drain()
    eventually(lambda: not collections_with_secret(running.database))
    assert {asset["name"] for asset in running.all("assets")} == {"other", "totals"}


def test_an_erased_event_leaves_no_text_under_the_names_of_earlier_rules(running):
    def rename_to(prefix):
        rules = {"names": [{"match": "^(orders|zq7.*)$", "replace": f"{prefix}_$1"}]}
        assert running.request("PUT", "rules", json=rules).ok

    def described(text):
        return dataset("orders", documentation=facet(description=text))

    rename_to("first")  # with no event yet
    leak = encode(run_event("leak", inputs=[f"{SECRET}_input"], outputs=[described(f"The key is {SECRET}.")]))
    running.produce([leak])
    running.drain()
    running.produce([run_event(time=datetime.now(UTC).isoformat(), outputs=[described("All orders.")])])
    running.drain()
    rename_to("second")
    assert running.cli("rebuild").returncode == 0
    assert "changes" in collections_with_secret(running.database)

    assert running.request("DELETE", f"events/{event_id_of(leak)}").status_code == 204
    assert collections_with_secret(running.database) == set()
    log = str(running.get("/api/v1/events", timestamp=0, entityCreated="*", entityUpdated="*"))
    assert "first_orders" in log  # the other event said these too
    assert "All orders." in log


def test_a_credential_that_was_logged_unmasked_is_blanked():
    entity = {"fullyQualifiedName": "db.orders", "description": f"Loaded with PASSWORD '{SECRET}'."}
    logged = json.dumps({"entityType": "table", "entity": json.dumps(entity)}).encode()
    blanked = Blanker({"Loaded with PASSWORD '***'."}, set()).blank(logged, was_the_cause=False)
    assert json.loads(json.loads(blanked)["entity"]) == entity | {"description": BLANK}
