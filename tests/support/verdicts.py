"""Verdicts without a deployment."""

from tests.support.events import at, encode
from wakeline_lineage.parse.parser import EventParser
from wakeline_schemas.times import parse_bound

NOW = parse_bound(at())


def verdict_of(message, **judge_options):
    return EventParser(**judge_options).parse(message if isinstance(message, bytes) else encode(message), NOW)


def code_of(message, **judge_options):
    failure = verdict_of(message, **judge_options).failure
    return failure and failure.code


def shape_of(event):
    verdict = verdict_of(event)
    assert verdict.failure is None, verdict.failure
    return verdict.derived.structure


def mention_of(shape, name):
    (mention,) = [mention for mention in shape.assets.values() if mention.name == name]
    return mention


def paths_of(problems):
    return [problem.path for problem in problems]
