"""Runs the benchmark and prints its figures as Markdown."""

import argparse
import os
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path

import psutil

from bench import answers, beside_peer, ingest, live, posting, scale, stalls
from bench.harness import Servers, describe_mongodb, real_servers
from bench.targets import Figures, SkippedError, print_summary
from wakeline_schemas.limits import MIB

PARTS: dict[str, Callable[[Servers, argparse.Namespace], Figures | None]] = {
    "ingest": ingest.repeating,
    "wide": ingest.wide,
    "captured": ingest.captured,
    "cold": ingest.cold,
    "http": posting.measure,
    "live": live.measure,
    "peer": beside_peer.measure,
    "scale": scale.measure,  # late, since MongoDB's cache stays large after it
    "answers": answers.measure,
    "stalls": stalls.measure,
}
_ON_REQUEST = ("peer", "answers", "stalls")


def _positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return number


def _whole_runs(text: str) -> int:
    if (number := _positive(text)) % 2:
        raise argparse.ArgumentTypeError("must be even, since a run has two events")
    return number


def _program(text: str) -> Path:
    if not (found := shutil.which(text)):
        raise argparse.ArgumentTypeError(f"{text} is not a program")
    return Path(found).absolute()


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add = parser.add_argument
    usual = [name for name in PARTS if name not in _ON_REQUEST]
    add("--only", nargs="*", choices=PARTS, default=usual, help=f"the parts to run: {' '.join(usual)}")
    add("--peer", action="store_true", help="also measure Data.Rentgen")
    add("--peer-batch-mib", type=_positive, nargs="+", default=[16], help="its fetch sizes to try")
    add("--events", type=_whole_runs, default=20_000, help="in one timed drain; `http` posts a quarter")
    add("--runs", type=_positive, default=3, help="of which a figure is the median")
    add("--stored", type=_whole_runs, default=1_000_000, help="in the full database")
    add("--stall-scale", type=float, default=1, help="the share of each large load to send")
    add("--mongod", type=_program, metavar="PATH", help="the MongoDB to run, if not that of `wakeline up`")
    return parser.parse_args()


def _run(name: str, servers: Servers, options: argparse.Namespace) -> Figures | str:
    """A part that fails costs only its own rows."""
    started = time.monotonic()
    psutil.cpu_times_percent()
    try:
        outcome: Figures | str = PARTS[name](servers, options) or {}
    except SkippedError as reason:
        print(f"\n`{name}` is skipped: {reason}.", flush=True)
        return f"skipped: {reason}"
    except Exception as error:
        traceback.print_exc()
        outcome = f"failed: {type(error).__name__}"
    stolen = getattr(psutil.cpu_times_percent(), "steal", 0)
    print(
        f"\n`{name}` took {time.monotonic() - started:,.0f} s. "
        f"Other machines on the same host took {stolen:.0f}% of the CPU time meanwhile.",
        flush=True,
    )
    return outcome


def main() -> int:
    options = _options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # or the servers would outlive us
    chosen = {*options.only, *(["peer"] if options.peer else [])}
    outcomes: dict[str, Figures | str] = dict.fromkeys(PARTS, "skipped: not in --only")
    outcomes["peer"] = "skipped: needs --peer"
    with (
        tempfile.TemporaryDirectory(prefix="wakeline-bench-") as folder,
        real_servers(Path(folder), options.mongod) as servers,
    ):
        memory = psutil.virtual_memory().total / 1024 / MIB
        print(f"{os.cpu_count()} cores, {memory:.0f} GiB of memory, {describe_mongodb(servers)}", flush=True)
        outcomes |= {name: _run(name, servers, options) for name in PARTS if name in chosen}
        print_summary(outcomes)
    return any(isinstance(each, str) and each.startswith("failed") for each in outcomes.values())


if __name__ == "__main__":
    sys.exit(main())
