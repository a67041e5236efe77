"""The ids of versions. They are worked out, never stored, and callers keep them: do not change one."""

from collections.abc import Iterable

from wakeline_schemas import jsontext
from wakeline_schemas.ids import Key, content_key
from wakeline_schemas.records import ColumnRecord


def dataset_version(dataset: Key, writer: Key | None) -> Key:
    """With no writer, the dataset as it was before any run wrote it."""
    return (int.from_bytes(dataset) ^ int.from_bytes(writer or b"")).to_bytes(16)


def writer_in(dataset: Key, version: Key) -> Key | None:
    """The id of a dataset's version holds its writer, so finding that takes no search."""
    return None if version == dataset else dataset_version(dataset, version)


def job_version(job: Key, inputs: Iterable[Key], outputs: Iterable[Key]) -> Key:
    return content_key(b"version" + job + content_key(b"".join(sorted(inputs))) + b"".join(sorted(outputs)))


def schema_version(dataset: Key, columns: Iterable[ColumnRecord]) -> Key:
    return content_key(
        b"schema" + dataset + jsontext.dumps([[each["name"], each["type"]] for each in columns])
    )
