"""Runs the benchmark and prints its figures as Markdown."""

import argparse
import os
import statistics
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import psutil

from bench import answers, queries, stalls
from bench.harness import Drain, Floor, Servers, Wakeline, real_servers
from bench.peer import PACKAGE, Peer
from bench.workload import Workload
from wakeline_schemas.limits import MIB

Part = Callable[[Servers, argparse.Namespace], None]

_FILL_STEP = 100_000
_EVENTS_PER_SECOND = 200
_LATENCY_SECONDS = 20


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def table(title: str, *headings: str) -> None:
    print(f"\n### {title}\n")
    row(*headings)
    row(*["---"] * len(headings))


def report_drains(name: str, drains: Sequence[Drain], disk_shares: Sequence[float]) -> float:
    def median(figure: Callable[[Drain], float]) -> float:
        return statistics.median(map(figure, drains))

    row(
        name,
        f"{median(lambda d: d.rate):,.0f} ({', '.join(f'{drain.rate:,.0f}' for drain in drains)})",
        f"{median(lambda d: d.worker_cpu_seconds / d.events) * 1e6:,.0f}",
        f"{median(lambda d: d.database_cpu_seconds / d.events) * 1e6:,.0f}",
        f"{median(lambda d: d.peak_memory_bytes) / MIB:,.0f}",
        f"{statistics.median(disk_shares):.3f}",
    )
    return median(lambda d: d.rate)


def drain_table(title: str) -> None:
    table(title, "", "Events/s (each run)", "Consumer µs/event", "Database µs/event", "Peak MiB", "Disk/raw")


def ingest(servers: Servers, options: argparse.Namespace, *, cold: bool = False) -> None:
    title, workload = "Ingest, cold" if cold else "Ingest", Workload(cold=cold)
    events = list(workload.events(0, options.events))
    drain_table(f"{title}: {len(events):,} events of {statistics.mean(len(e) for _, e in events):,.0f} bytes")
    results: dict[type[Floor | Wakeline], list[tuple[Drain, float]]] = {Floor: [], Wakeline: []}
    for _ in range(options.runs):  # in turn, so that a drift of the machine hits both
        for kind, measured in results.items():
            with kind(servers) as contender:
                measured.append((contender.drain(events), contender.disk_bytes() / contender.sent_bytes))
                if isinstance(contender, Wakeline):
                    contender.check()
    floor, ours = (report_drains(k.__name__.lower(), *zip(*each, strict=True)) for k, each in results.items())
    print(f"\nwakeline is at {ours / floor:.2f} of the floor.")


def peer(servers: Servers, options: argparse.Namespace) -> None:
    workload = Workload()
    events = list(workload.events(0, options.events))
    drain_table(f"Ingest beside {PACKAGE}")
    rates, our_drains, graphs = [], [], {}
    for batch_mib in options.peer_batch_mib:
        measured = []
        for _ in range(options.runs):
            with Peer(servers, workload, batch_mib) as rival:
                measured.append((rival.drain(events), rival.disk_bytes() / rival.sent_bytes))
                rival.check()
                with Wakeline(servers) as wakeline:
                    our_drains.append((wakeline.drain(events), wakeline.disk_bytes() / wakeline.sent_bytes))
                    wakeline.check()
                    if not graphs:
                        rival.start_api()
                        wakeline.start_api()
                        graphs = queries.time_walks(
                            queries.peer_walkers(rival, workload) | queries.walkers(wakeline, workload)
                        )
        rates.append(report_drains(f"the peer, {batch_mib} MiB a partition", *zip(*measured, strict=True)))
    ours = report_drains("wakeline", *zip(*our_drains, strict=True))
    print(f"\nwakeline is at {ours / max(rates):.1f} times the peer's best.")
    report_graphs("Graph beside the peer", graphs)


def report_graphs(title: str, graphs: dict[str, dict[int, queries.GraphTiming]]) -> None:
    table(
        title,
        "",
        *(f"Depth {depth}: median ms (datasets of each walk)" for depth in queries.GRAPH_DEPTHS),
    )
    for name, timings in graphs.items():
        row(
            name,
            *(f"{timing.median_ms:.1f} {timing.datasets}" for timing in timings.values()),
        )


def live(servers: Servers, options: argparse.Namespace) -> None:
    workload = Workload()
    with Wakeline(servers) as wakeline:
        wakeline.drain(workload.events(0, options.events))
        wakeline.start_api()
        report_graphs("Graph", queries.time_walks(queries.walkers(wakeline, workload)))
        events = list(workload.events(wakeline.sent, _EVENTS_PER_SECOND * _LATENCY_SECONDS))
        delays = queries.time_to_visible(wakeline, events, _EVENTS_PER_SECOND)
    table(f"Produce to visible at {_EVENTS_PER_SECOND} events/s", "Median ms", "p99 ms", "Longest ms")
    row(*(f"{queries.percentile(delays, share):.0f}" for share in (0.5, 0.99, 1)))


def scale(servers: Servers, options: argparse.Namespace) -> None:
    """One worker process and one database, all the way."""
    workload, reads, graphs = Workload(), {}, {}
    drain_table("Ingest into a full database")
    with Wakeline(servers) as wakeline:
        wakeline.start_api()
        peaks = []

        def fill_to(stored: int) -> None:
            while wakeline.sent < stored:
                drain = wakeline.drain(
                    workload.events(wakeline.sent, min(_FILL_STEP, stored - wakeline.sent))
                )
                peaks.append(f"{drain.peak_memory_bytes / MIB:.0f}")

        sizes = (options.stored // 10, options.stored)
        for stored in sorted({options.events, 10 * options.events, *sizes}):
            fill_to(stored)
            wakeline.checkpoint()  # or the reads would share the machine with the writing of the last fill
            if stored in (options.events, 10 * options.events):
                graphs |= queries.time_walks(queries.walkers(wakeline, workload))
            if stored in sizes:
                reads[stored] = queries.time_event_reads(wakeline)
                drains = [
                    wakeline.drain(workload.events(wakeline.sent, options.events))
                    for _ in range(options.runs)
                ]
                report_drains(f"{stored:,} stored", drains, [wakeline.disk_bytes() / wakeline.sent_bytes])
        wakeline.check()
    print(f"\nThe worker's peak MiB in each step of filling: {', '.join(peaks)}.")
    report_graphs("Graph with ten times the runs", graphs)
    table("Reading events: median and p95 ms", "", *(f"{stored:,} stored" for stored in reads))
    for name in reads[options.stored]:
        row(name, *(f"{each[name].median_ms:.1f}, {each[name].p95_ms:.1f}" for each in reads.values()))


def main() -> None:
    parts: dict[str, Part] = {
        "ingest": ingest,
        "cold": partial(ingest, cold=True),
        "live": live,
        "scale": scale,
        "answers": partial(answers.measure, table=table, row=row),
        "stalls": partial(stalls.measure, table=table, row=row),
    }
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("--only", nargs="*", choices=parts, default=list(parts), help="the parts to run")
    parser.add_argument("--peer", action="store_true", help="also measure Data.Rentgen")
    parser.add_argument(
        "--peer-batch-mib", type=int, nargs="+", default=[8, 16], help="its fetch sizes to try"
    )
    parser.add_argument("--events", type=int, default=20_000, help="in one timed drain")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--stored", type=int, default=1_000_000, help="in the full database")
    parser.add_argument("--stall-scale", type=float, default=1, help="the share of each large load to send")
    options = parser.parse_args()
    print(f"{os.cpu_count()} cores, {psutil.virtual_memory().total / 1024 / MIB:.0f} GiB of memory")
    with (
        tempfile.TemporaryDirectory(prefix="wakeline-bench-") as folder,
        real_servers(Path(folder)) as servers,
    ):
        for part in [*(parts[name] for name in options.only), *([peer] if options.peer else [])]:
            psutil.cpu_times_percent()
            part(servers, options)
            stolen = getattr(psutil.cpu_times_percent(), "steal", 0)
            print(f"\nOther machines on the same host took {stolen:.0f}% of the CPU time meanwhile.")


main()
