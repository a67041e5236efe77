"""Job names under which many unrelated programs run."""

import re

from wakeline_lineage.producers.trino import QUERY_ID

# The default names of interactive Spark applications. Versions of the listener differ in case and separators.
_SHELL = re.compile(r"(?:databricks|(?:py_?)?spark)[-_ ]?shell", re.IGNORECASE)


def is_shared(name: str, parent_name: str | None) -> bool:
    """By the names as sent. Without a parent facet, the application still begins its child's name."""
    application, dot, _ = name.partition(".")
    return bool(
        QUERY_ID.search(name)
        or _SHELL.fullmatch(parent_name or "")
        or (dot and _SHELL.fullmatch(application))
    )
