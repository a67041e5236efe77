"""Finds the table in the path of one of its partitions or files."""

import re

from wakeline_lineage.names.dates import DAY, HOUR, MONTH, TIMESTAMP, YEAR

_PATH_SCHEMES = re.compile(
    r"(?:file|s3[an]?|gc?s|abfss?|wasbs?|adl|(?:s?web)?hdfs|viewfs|dbfs|maprfs|o3?fs|alluxio|lakefs"
    r"|oss|obs|oci|cosn?|r2|minio|swift|s?ftp|ftps|smb|nfs)(?::|$)",
    re.IGNORECASE,
)
_PART_FILE = r"part-(?:[mr]-)?\d.*|\d{6}_\d+(?:_copy_\d+)?|_SUCCESS"  # Spark's, Hive's, and their marker
_GLOB = r"(?=[^/]*[*?\[{])[^/]+"
# By how many of a path's last segments each takes, longest first: `2026/03/*` is a date, not just a glob.
_ENDINGS = [
    (count, re.compile(pattern, re.IGNORECASE | re.ASCII))
    for count, pattern in (
        (4, rf"{YEAR}/{MONTH}/{DAY}/{HOUR}"),
        (3, rf"{YEAR}/(?:{MONTH}|\*)/(?:{DAY}|{_GLOB})"),
        (2, rf"{TIMESTAMP}/{HOUR}"),
        (1, rf"{_PART_FILE}|[^=]+=.*|{TIMESTAMP}|[^*?]*[*?].*|[^\[]*\[[^\]]+\].*|[^{{]*\{{[^,]*,.*"),
    )
]


def holds_paths(namespace: str) -> bool:
    return _PATH_SCHEMES.match(namespace) is not None


def table_of(path: str) -> str:
    """The first segment always stays, so that the name is never empty."""
    body = path.strip("/")
    segments = body.split("/")
    kept = len(segments)
    while (count := _ending_length(segments, kept)) and count < kept:
        kept -= count
    if kept == len(segments):
        return path
    return path[: path.index(body)] + "/".join(segments[:kept])


def _ending_length(segments: list[str], end: int) -> int:
    if not segments[end - 1]:
        return 1  # a doubled slash
    for count, pattern in _ENDINGS:
        if count <= end and pattern.fullmatch("/".join(segments[end - count : end])):
            return count
    return 0
