"""Tables that exist for one database session only."""

import re

from wakeline_lineage.names.partitions import holds_paths
from wakeline_schemas.ids import asset_key
from wakeline_schemas.limits import MAX_NAME_CHARS

# PostgreSQL's and Redshift's schema, and SQL Server's prefix. A `##name` is shared by all sessions.
_OF_A_SESSION = re.compile(r'(?:^|\.)["`\[]?(?:pg_temp(?:_\d+)?"?\.|#[^#.][^.]*$)', re.IGNORECASE)
# On PostgreSQL and Redshift, dbt adds the time of day.
_OF_DBT = re.compile(r'(?<=__dbt_tmp)\d*(?=["`\]]?$)', re.IGNORECASE)


def is_temporary(namespace: str, name: str) -> bool:
    return bool(_OF_DBT.search(name) or (not holds_paths(namespace) and _OF_A_SESSION.search(name)))


def owned_name(name: str, owner: tuple[str, str]) -> str:
    """The table's name within one pipeline, the same in each of its runs."""
    name = _OF_DBT.sub("", name)
    owned = f"{name} ({owner[0]}/{owner[1]})"
    if len(owned) <= MAX_NAME_CHARS:
        return owned
    digest = asset_key("dataset", owner[0], owned).hex()
    return f"{name[: MAX_NAME_CHARS - len(digest) - 3]} ({digest})"
