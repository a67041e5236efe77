"""`python -m bench.limits`: a worker's memory under large events, and what only a clock can show."""

import argparse
import contextlib
import io
import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from tests.support.bulky import (
    PIECES_OF_SECRETS,
    array_of,
    gzip_bomb,
    nested_event,
    repetitive_uri,
    spark_event,
)
from tests.support.deployment import Deployment
from tests.support.events import encode, new_run_id
from tests.support.services import provide_services
from tests.support.subscriber import Subscriber
from tests.support.subscribing import Watch, webhook
from wakeline_schemas.limits import MIB
from wakeline_schemas.masking import mask_namespace
from wakeline_tools.stack.lifecycle import Stack
from wakeline_tools.stack.ports import LOOPBACK

_EVENT_BYTES = 20_000_000
_MOST_MEMORY = 1024 * MIB
_SLOWEST_REFUSAL_SECONDS = 1
_TRIES = 3
_MASKED_CHARACTERS = 500_000
_SLOWEST_MASKING_SECONDS = 5  # quadratic work would take minutes
_BACKOFF_SECONDS = (1, 2, 4)


def backlog(count: int) -> Iterator[bytes]:
    event = spark_event(_EVENT_BYTES)
    raw, run_id = encode(event), event["run"]["runId"].encode()
    return (raw.replace(run_id, new_run_id().encode(), 1) for _ in range(count))


def drain(deployment: Deployment, count: int, codec: str) -> tuple[bool, str]:
    for event in backlog(count):  # one at a time, or the producer's queue overflows
        deployment.produce([event], compression_type=codec, sticky_partitioning_linger_ms=0)
    started = time.monotonic()
    worker = deployment.start_worker()
    deployment.drain(timeout=1_800)
    seconds = time.monotonic() - started
    worker.stop()
    # The kernel's own high-water mark, among the children that have ended: so far only the worker.
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    processed = deployment.database["events"].count_documents({"status": "processed"})
    report = (
        f"{processed} of {count} events of 20 MB processed in {seconds:.0f} s, peak RSS {peak // MIB} MiB"
    )
    return processed == count and peak < _MOST_MEMORY, report


def refusals(deployment: Deployment) -> Iterator[tuple[bool, str]]:
    deployment.start_api()
    for name, body, encoding, cause in (
        ("gzip bomb of 1 GiB", gzip_bomb(1024), "gzip", "PAYLOAD_TOO_LARGE"),
        ("100,000 levels of nesting", nested_event(100_000), "identity", "TOO_DEEP"),
        ("array of 10 million elements", array_of(b"{}", 10_000_000), "identity", "PAYLOAD_TOO_LARGE"),
    ):
        headers = {"Content-Encoding": encoding}
        replies = [
            deployment.request("POST", "/api/v1/lineage", data=body, headers=headers) for _ in range(_TRIES)
        ]
        slowest = max(reply.elapsed.total_seconds() for reply in replies)
        holds = all(cause in reply.text for reply in replies) and slowest < _SLOWEST_REFUSAL_SECONDS
        yield holds, f"{name}: {replies[0].status_code} in {slowest:.3f} s, the slowest of {_TRIES}"


def masking() -> tuple[bool, str]:
    slowest = 0.0
    for piece in PIECES_OF_SECRETS:
        text, started = repetitive_uri(piece, _MASKED_CHARACTERS), time.monotonic()
        mask_namespace(text)
        slowest = max(slowest, time.monotonic() - started)
    report = f"masking {_MASKED_CHARACTERS:,} repetitive characters: {slowest:.3f} s at most"
    return slowest < _SLOWEST_MASKING_SECONDS, report


def backoff(deployment: Deployment) -> tuple[bool, str]:
    deployment.start_worker()
    with Subscriber(503) as receiver:
        Watch(deployment, webhook(receiver.url)).create_tables(1)
        attempts = len(_BACKOFF_SECONDS) + 1
        receiver.wait_for(attempts)
        waits = [later.arrived - earlier.arrived for earlier, later in pairwise(receiver.requests[:attempts])]
    holds = all(wait > least - 0.01 for wait, least in zip(waits, _BACKOFF_SECONDS, strict=True))
    return holds, f"a failing webhook is tried again after {', '.join(f'{wait:.2f}' for wait in waits)} s"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=200)
    parser.add_argument("--compression", default="zstd", choices=["none", "gzip", "lz4", "snappy", "zstd"])
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="wakeline-limits-")))
        stack.callback(Stack(directory).down)
        services = stack.enter_context(provide_services(directory))
        stack.enter_context(contextlib.redirect_stdout(io.StringIO()))  # a deployment prints its logs
        deployment = stack.enter_context(Deployment(services, directory / "logs", webhook_allow=LOOPBACK))
        results = [drain(deployment, options.events, options.compression), *refusals(deployment)]
        results += [masking(), backoff(deployment)]
    for holds, report in results:
        print("ok    " if holds else "MISSED", report)
    return 0 if all(holds for holds, _ in results) else 1


if __name__ == "__main__":
    sys.exit(main())
