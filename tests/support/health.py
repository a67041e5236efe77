"""Asks a wakeline in the test's process about assets by name."""

from tests.support.events import DATASET_NAMESPACE, JOB_NAMESPACE
from wakeline_schemas.ids import asset_key, public_id


def table(name, namespace=DATASET_NAMESPACE):
    return public_id("asset", asset_key("dataset", namespace, name))


def job(name):
    return public_id("asset", asset_key("job", JOB_NAMESPACE, name))


def ask(product, question, asset, as_of=None):
    reply = product.get(f"assets/{asset}/{question}", asOf=as_of)
    assert reply.status_code == 200, reply.text
    return reply.json()
