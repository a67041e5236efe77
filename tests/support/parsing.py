"""Parsed events without a deployment."""

from tests.support.events import at, encode
from wakeline_lineage.parse.parser import EventParser
from wakeline_schemas.times import parse_bound

NOW = parse_bound(at())


def parsed_event_of(message, **parser_options):
    return EventParser(**parser_options).parse(
        message if isinstance(message, bytes) else encode(message), NOW
    )


def code_of(message, **parser_options):
    failure = parsed_event_of(message, **parser_options).failure
    return failure and failure.code


def structure_of(event):
    parsed = parsed_event_of(event)
    assert parsed.failure is None, parsed.failure
    return parsed.derived.structure


def asset_of(structure, name):
    (asset,) = [asset for asset in structure.assets.values() if asset.name == name]
    return asset


def paths_of(problems):
    return [problem.path for problem in problems]
