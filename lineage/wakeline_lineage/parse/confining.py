"""Holds an event to its sender's namespaces, by its job or else its dataset, before any naming rule."""

from msgspec.structs import replace

from wakeline_lineage.parse.parsed import ParsedEvent
from wakeline_schemas.confinement import Patterns, allows
from wakeline_schemas.problems import Problem, failure_of


def path_outside(parsed: ParsedEvent, patterns: Patterns | None) -> str | None:
    """Where the event names a namespace that is not allowed, if it does."""
    if patterns is None:
        return None
    path, namespace = "/job/namespace", parsed.header.job_namespace
    if parsed.dataset_namespace is not None:
        path, namespace = "/dataset/namespace", parsed.dataset_namespace
    # A message with no readable namespace keeps the failure that says so.
    is_allowed = parsed.failure is not None if namespace is None else allows(patterns, namespace)
    return None if is_allowed else path


def confined(parsed: ParsedEvent, patterns: Patterns | None) -> ParsedEvent:
    if (path := path_outside(parsed, patterns)) is None:
        return parsed
    fault = Problem(path, "is outside the namespaces that its topic or sender is confined to")
    return replace(parsed, failure=failure_of("FORBIDDEN_NAMESPACE", [fault]), derived=None, warnings=())
