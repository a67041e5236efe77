"""`make chaos`: one stream through a calm wakeline and through one under faults, and the two compared."""

import argparse
import shutil
import signal
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from tests.chaos.comparing import compare, read_outcome
from tests.chaos.faults import inject, plan_faults
from tests.chaos.listeners import Listeners
from tests.chaos.rig import FIRST_PARTITIONS, Rig
from tests.chaos.servers import Broker, ReplicaSet
from tests.chaos.stream import make_stream
from tests.support.subscriber import Subscriber

FEWEST_EVENTS = 2_000  # so that each fault's burst has work of every kind


def run_chaos(seed, length, directory):
    """Prints a report, and tells whether every comparison held."""
    print(f"Chaos with seed {seed} and {length:,} events", flush=True)
    with _phase("in all"), ExitStack() as servers:
        broker = Broker(directory)
        servers.callback(broker.kill)
        single = servers.enter_context(closing(ReplicaSet(directory, "calm", 1)))
        triple = servers.enter_context(closing(ReplicaSet(directory, "chaos", 3)))
        with _phase("servers and stream"), ThreadPoolExecutor() as pool:
            starts = [pool.submit(server.start) for server in (broker, single, triple)]
            stream = make_stream(seed, length)
            for start in starts:
                start.result()
        by_kafka = [message._replace(by_http=False) for message in stream.messages]
        with _phase("calm run"), closing(Rig(directory, single, broker, by_kafka)) as rig:
            rig.start(workers=1, apis=0)
            rig.senders.release(length)
            rig.finish()
            calm = read_outcome(rig.database)
        single.close()
        receiver = servers.enter_context(Subscriber())
        with closing(Rig(directory, triple, broker, stream.messages, changes_topic=True)) as rig:
            with _phase("run under faults"):
                rig.start(workers=3, apis=1)
                listeners = Listeners(rig, receiver)
                _run_under_faults(rig, plan_faults(seed, length), length)
                listeners.wait_until_served()
            with _phase("comparison"):
                findings = list(
                    compare(stream, calm, rig.wait_for("MongoDB", lambda: read_outcome(rig.database)))
                )
                findings += listeners.compare()
                added = rig.database.events.count_documents({"origin.partition": {"$gte": FIRST_PARTITIONS}})
                findings.append((added > 0, f"{added:,} events from the added partitions"))
                for holds, line in findings:
                    print(f"  {'ok' if holds else 'WRONG':6} {line}")
    return all(holds for holds, _ in findings)


def _run_under_faults(rig, faults, length):
    began = time.monotonic()
    rig.senders.release(faults[0].burst.start)
    for fault in faults:
        # Part of the burst before is still on its way, so one fault's recovery runs into the next fault.
        rig.wait_for_progress(int(fault.burst.start * 0.9) - len(fault.burst) // 3)
        stored = inject(rig, fault)
        print(f"  fault  {fault} ({stored:,} stored; over at {time.monotonic() - began:.0f} s)", flush=True)
    rig.wait_for("the added partitions", lambda: rig.senders.sees_partitions(rig.partitions))
    rig.senders.release(length)
    rig.finish()
    print(f"  sent   {length:,} messages, all acknowledged; {rig.senders.repeated_posts} posts were repeated")


@contextmanager
def _phase(name):
    began = time.monotonic()
    yield
    print(f"  time   {name}: {time.monotonic() - began:.1f} s", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--events", type=int, required=True)
    arguments = parser.parse_args()
    if arguments.events < FEWEST_EVENTS:
        parser.error(f"Give at least {FEWEST_EVENTS} events.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers end with us
    directory = Path(tempfile.mkdtemp(prefix="wakeline-chaos-"))
    has_passed = False
    try:
        has_passed = run_chaos(arguments.seed, arguments.events, directory)
    except AssertionError as error:
        print(f"  WRONG  {error}")
    finally:
        print("PASSED" if has_passed else f"FAILED. The logs and the data are in {directory}")
    if has_passed:
        shutil.rmtree(directory)
    return 0 if has_passed else 1


if __name__ == "__main__":
    sys.exit(main())
