"""The imports that the docs offer. Every other module is internal, and may move."""

from importlib import import_module

import pytest


@pytest.mark.parametrize(
    ("module", "name"),
    [
        ("wakeline_schemas.settings", "Settings"),
        ("wakeline_schemas.changes.models", "ChangeEvent"),
        ("wakeline.stack.mongodb", "start_mongod"),
        ("wakeline.stack.mongodb", "start_mongos"),
        ("wakeline.stack.mongodb", "form_replica_set"),
        ("wakeline.stack.kafka", "start_kafka"),
    ],
)
def test_a_documented_import_works(module, name):
    assert callable(getattr(import_module(module), name))
