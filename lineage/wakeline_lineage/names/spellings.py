"""Which names of datasets are spellings of the same data.

Each name has one standard spelling, or one for each host of a Kafka cluster.
Two that share one are the same data.
"""

import re
from functools import lru_cache

from wakeline_schemas.ids import Key, asset_key

_SCHEMES = {
    "s3a": "s3",
    "s3n": "s3",
    "gcs": "gs",
    "abfs": "abfss",
    "wasb": "wasbs",
    "postgresql": "postgres",
}
_DEFAULT_PORTS = {
    "postgres": 5432,
    "mysql": 3306,
    "oracle": 1521,
    "cassandra": 9042,
    "teradata": 1025,
    "redshift": 5439,
}
_OBJECT_STORES = {"s3", "gs", "abfss", "wasbs", "oss"}
_PATHS = {*_OBJECT_STORES, "file", "hdfs", "dbfs", "viewfs", "webhdfs"}
_IGNORING_CASE = {"snowflake", "redshift", "hive", "trino", "athena", "awsathena", "unitycatalog"}
_MOST_HOSTS = 64  # each is an index entry

_URI = re.compile(r"(?:jdbc:)?([a-z][a-z0-9+.-]*)://(.*)", re.IGNORECASE | re.DOTALL)
_NO_QUOTES = str.maketrans("", "", '"`')


def standard_keys(namespace: str, name: str) -> list[Key]:
    """The keys that the dataset would have in its standard spellings. Empty if it is so spelled already."""
    scheme, namespaces = _standard_namespaces(namespace)
    standard = _standard_name(scheme, name)
    if namespaces == (namespace,) and standard == name:
        return []
    return [asset_key("dataset", each, standard) for each in namespaces]


def is_path(namespace: str) -> bool:
    return _standard_namespaces(namespace)[0] in _PATHS


def _standard_name(scheme: str, name: str) -> str:
    if scheme in _PATHS:
        return name.strip("/") if scheme in _OBJECT_STORES else name.rstrip("/")
    if scheme in _IGNORING_CASE and "/" not in name:
        return name.translate(_NO_QUOTES).lower()
    return name


@lru_cache(maxsize=1024)
def _standard_namespaces(namespace: str) -> tuple[str, tuple[str, ...]]:
    """After the scheme. A namespace such as `file` or `hive` is a scheme alone."""
    uri = _URI.fullmatch(namespace)
    if uri is None:
        return namespace, (namespace,)
    scheme, rest = _SCHEMES.get(uri[1].lower(), uri[1].lower()), uri[2].rstrip("/")
    if scheme == "file" and not rest:
        return scheme, (scheme,)
    if scheme == "kafka":
        # An entry of `bootstrap.servers` may name its listener, as in `SSL://host:9093`.
        hosts = {each.rpartition("://")[2].strip(" /") for each in re.split("[,;]", rest)}
        listed = sorted({f"kafka://{_standard_host(scheme, host)}" for host in hosts if host})
        return scheme, tuple(listed[:_MOST_HOSTS]) or (namespace,)
    authority, slash, path = rest.partition("/")
    user, at, host = authority.rpartition("@")
    return scheme, (f"{scheme}://{user}{at}{_standard_host(scheme, host)}{slash}{path}",)


def _standard_host(scheme: str, host: str) -> str:
    host = host.lower()
    if scheme not in _DEFAULT_PORTS:
        return host
    host = host.removesuffix(":none")  # Python's text for a port that a connection leaves unset
    return host if ":" in host.rpartition("]")[2] else f"{host}:{_DEFAULT_PORTS[scheme]}"
