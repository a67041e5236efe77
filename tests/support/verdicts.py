"""Verdicts without a deployment."""

from tests.support.events import at, encode
from wakeline_lineage.parse.parser import Judge
from wakeline_schemas.times import parse_bound

NOW = parse_bound(at())


def verdict_of(message, **judge_options):
    return Judge(**judge_options).verdict(message if isinstance(message, bytes) else encode(message), NOW)


def code_of(message, **judge_options):
    failure = verdict_of(message, **judge_options).failure
    return failure and failure.code


def shape_of(event):
    verdict = verdict_of(event)
    assert verdict.failure is None, verdict.failure
    return verdict.derived.shape


def mention_of(shape, name):
    (mention,) = [mention for mention in shape.mentions.values() if mention.name == name]
    return mention


def paths_of(problems):
    return [problem.path for problem in problems]
