"""Kafka ingest of each workload, beside the floor."""

import argparse
import statistics
from collections.abc import Callable, Sequence

from bench import single_writer
from bench.captured import captured_events
from bench.harness import Drain, Floor, Servers, Wakeline, count_runs
from bench.report import median_ratio, row, table
from bench.targets import Figures
from bench.workload import Workload
from wakeline_schemas.limits import MIB


def repeating(servers: Servers, options: argparse.Namespace) -> Figures:
    events = list(Workload().events(0, options.events))
    return _measure(servers, "Ingest", events, options.runs, in_phases_too=True)


def cold(servers: Servers, options: argparse.Namespace) -> Figures:
    events = list(Workload(cold=True).events(0, options.events))
    return _measure(servers, "Ingest, cold", events, options.runs, in_phases_too=True)


def wide(servers: Servers, options: argparse.Namespace) -> Figures:
    events = list(Workload(wide=True).events(0, options.events))
    return _measure(servers, "Ingest, wide", events, options.runs)


def captured(servers: Servers, options: argparse.Namespace) -> Figures:
    return _measure(servers, "Ingest, captured", captured_events(options.events), options.runs)


def _measure(
    servers: Servers, title: str, events: list[tuple[str, bytes]], runs: int, *, in_phases_too: bool = False
) -> Figures:
    floors, ours, floor_disk, our_disk, phases = [], [], [], [], []
    runs_sent = count_runs(events)
    for _ in range(runs):  # in turn, so that a drift of the machine hits both
        with Floor(servers) as floor:
            floors.append(floor.drain(events))
            floor_disk.append(floor.disk_share())
        with Wakeline(servers) as wakeline:
            ours.append(wakeline.drain(events))
            our_disk.append(wakeline.disk_share())
            wakeline.check(runs_sent)
        if in_phases_too:
            phases.append(single_writer.run_phases(servers, events))
    drain_table(f"{title}: {describe_events(events)}")
    report_drains("floor", floors, floor_disk)
    report_drains("wakeline", ours, our_disk)
    figures = compare(ours, floors) | {"disk": statistics.median(our_disk)}
    print(f"\nwakeline is at {figures['speed']:.2f} of the floor.")
    if in_phases_too:
        figures["single writer"] = single_writer.report(phases, ours)
    return figures


def describe_events(events: list[tuple[str, bytes]]) -> str:
    return f"{len(events):,} events of {statistics.mean(len(event) for _, event in events):,.0f} bytes"


def compare(ours: Sequence[Drain], baselines: Sequence[Drain]) -> Figures:
    return {
        "speed": median_ratio((drain.rate for drain in ours), (drain.rate for drain in baselines)),
        "memory": statistics.median(drain.peak_memory_bytes for drain in ours) / MIB,
    }


def drain_table(title: str) -> None:
    table(title, "", "Events/s (each run)", "Own µs/event", "Database µs/event", "Peak MiB", "Disk/raw")


def report_drains(name: str, drains: Sequence[Drain], disk_shares: Sequence[float]) -> None:
    def median(figure: Callable[[Drain], float]) -> float:
        return statistics.median(map(figure, drains))

    row(
        name,
        f"{median(lambda d: d.rate):,.0f} ({', '.join(f'{drain.rate:,.0f}' for drain in drains)})",
        f"{median(lambda d: d.own_cpu_seconds / d.events) * 1e6:,.0f}",
        f"{median(lambda d: d.database_cpu_seconds / d.events) * 1e6:,.0f}",
        f"{median(lambda d: d.peak_memory_bytes) / MIB:,.0f}",
        f"{statistics.median(disk_shares):.3f}",
    )
