"""Makes the fold of one job fail from outside the product, by a validator that refuses its name."""

from tests.support.events import JOB_NAMESPACE
from tests.support.waiting import eventually
from wakeline_schemas.ids import asset_key, public_id

REFUSAL = "121"  # MongoDB's DocumentValidationFailure


def job_id(name):
    return public_id("asset", asset_key("job", JOB_NAMESPACE, name))


def refuse_jobs(deployment, *names):
    """With no names, it ends the fault."""
    validator = {"name": {"$nin": list(names)}} if names else {}
    deployment.database.command("collMod", "assets1", validator=validator)


def post(deployment, *events):
    """As one batch."""
    reply = deployment.request("POST", "/api/v1/lineage/batch", json=events)
    assert reply.ok, reply.text


def settled(deployment):
    """The work set aside, once all else is folded."""
    deployment.drain()
    eventually(lambda: deployment.get("stats")["outboxEntries"] == 0)
    return deployment.get("stats")["setAside"]
