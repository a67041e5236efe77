"""Marquez's routes that write. Here only events change lineage, so each names what to do instead."""

import re

from wakeline_api.marquez.paths import API

_POST = "POST /api/v1/lineage"
_TAGS = f"Tags come from the `tags` facet, with `field` for a column. Send it in an event to {_POST}."
_ASSET = "/namespaces/*/(datasets|jobs)/*"

_INSTEAD = [
    ("PUT", "/tags/*", _TAGS),
    ("POST|DELETE", f"{_ASSET}(/fields/*)?/tags/*", _TAGS),
    (
        "PUT",
        "/namespaces/*",
        "A namespace exists once an event names it. Owners come from the `ownership` facet of its "
        f"datasets and jobs. Send an event to {_POST}.",
    ),
    (
        "DELETE",
        "/namespaces/*",
        "Retire its datasets and jobs with `wakeline retire NAME`, or leave the namespace out by an `ignore` "
        "rule and a rebuild: see `wakeline rules`.",
    ),
    ("DELETE", _ASSET, "Use `wakeline retire NAME`, or POST /api/v1/openlineage/assets/{id}/retire."),
    (
        "PUT",
        "/sources/*",
        f"Sources come from a dataset's `dataSource` facet. Send it in an event to {_POST}.",
    ),
    ("PUT", "/namespaces/*/datasets/*", f"Send a DatasetEvent to {_POST}."),
    ("PUT", "/namespaces/*/jobs/*", f"Send a JobEvent to {_POST}."),
    (
        "POST",
        "(/namespaces/*/jobs/*/runs|/jobs/runs/*/(start|complete|fail|abort))",
        f"Send a RunEvent with the eventType START, COMPLETE, FAIL or ABORT to {_POST}.",
    ),
]


def refusal_of(method: str, raw_path: str) -> str | None:
    path_asked = raw_path.removesuffix("/")
    for methods, path, advice in _INSTEAD:
        if method in methods.split("|") and re.fullmatch(API + path.replace("*", "[^/]+"), path_asked):
            return f"wakeline does not serve this Marquez route, and nothing was changed. {advice}"
    return None
