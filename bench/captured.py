"""One day of events from real Spark, dbt and Airflow, repeated as if their pipelines had run every day."""

import itertools
import json
import random
import re
import uuid
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from functools import cache
from pathlib import Path

from bench.targets import SkippedError
from tests.support.shared import SHARED

_DAY_MS = 86_400_000
_NEAR = timedelta(2)  # a date further from the capture is a constant, such as a DAG's start date
_CHANGING = re.compile(
    r"(?P<id>[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
    r"|(?<!\d)(?P<date>20\d\d-[01]\d-[0-3]\d)(?!\d)"
    r"|(?<![\d.])(?P<milliseconds>1\d{12})(?!\d)"
)


def captured_events(count: int, folder: Path = SHARED / "captured") -> list[tuple[str, bytes]]:
    """Events with their Kafka keys. The last repeat is dated yesterday."""
    files = sorted(folder.glob("*.jsonl"))
    lines = [line for file in files for line in file.read_text(encoding="utf-8").split("\n") if line]
    if not lines:
        raise SkippedError("there are no captured events beside the checkout")
    keyed = [(_key(line), line) for line in lines]
    captured_on = datetime.fromisoformat(json.loads(lines[-1])["eventTime"]).date()
    last = (datetime.now(UTC).date() - captured_on).days - 1
    shifts = range(last - (count - 1) // len(lines), last + 1)
    repeats = (_repeat(keyed, captured_on, days, random.Random(n)) for n, days in enumerate(shifts))
    return list(itertools.islice(itertools.chain.from_iterable(repeats), count))


def _key(line: str) -> str:
    """All under one root job go to one partition, as the OpenLineage clients send them."""
    event = json.loads(line)
    parent = event["run"].get("facets", {}).get("parent") or event
    job = (parent.get("root") or parent)["job"]
    return f"run:{job['namespace']}/{job['name']}"


def _repeat(
    keyed: list[tuple[str, str]], captured_on: date, days: int, chance: random.Random
) -> Iterator[tuple[str, bytes]]:
    """Replaces within the text, so it also reaches the ids and dates in paths, URLs and SQL."""

    @cache  # a parent's id must change to the same id everywhere
    def renewed(kind: str, text: str) -> str:
        if kind == "id":
            return str(_new_id(uuid.UUID(text), days, chance))
        if kind == "date":
            day = date.fromisoformat(text)
            return str(day + timedelta(days)) if abs(day - captured_on) <= _NEAR else text
        day = datetime.fromtimestamp(int(text) / 1_000, UTC).date()
        return str(int(text) + days * _DAY_MS) if abs(day - captured_on) <= _NEAR else text

    for key, line in keyed:
        yield key, _CHANGING.sub(lambda found: renewed(found.lastgroup, found[0]), line).encode()


def _new_id(old: uuid.UUID, days: int, chance: random.Random) -> uuid.UUID:
    if old.version != 7:
        return uuid.UUID(int=chance.getrandbits(128), version=4)
    # Version 7 begins with its time, which decides where it lands in an index.
    return uuid.UUID(int=((old.int >> 62) + (days * _DAY_MS << 18)) << 62 | chance.getrandbits(62))
