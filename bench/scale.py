"""A full database beside one with a tenth of its events. Each has a worker and an API; they take turns."""

import argparse
import statistics

from bench import queries, walks
from bench.harness import Servers, Wakeline
from bench.ingest import compare, drain_table, report_drains
from bench.report import median_ratio, row, table
from bench.targets import Figures, SkippedError
from bench.workload import Workload
from wakeline_schemas.limits import MIB


def measure(servers: Servers, options: argparse.Namespace) -> Figures:
    workload, tenth = Workload(), options.stored // 20 * 2
    # The timed drains are the end of each fill, so no event is stored only to be timed.
    step = min(options.events, tenth // (options.runs + 1) // 2 * 2)
    if not step:
        raise SkippedError("--stored is too small for so many runs")
    with Wakeline(servers) as small, Wakeline(servers) as full:
        for wakeline, stored in ((full, options.stored), (small, tenth)):
            wakeline.fill(workload.events(0, stored - options.runs * step))
        figures = _drain_in_turn(small, full, workload, step, options.runs)
        for wakeline in (small, full):
            wakeline.check()
            wakeline.start_api()
        figures |= _read_in_turn(small, full, options.runs)
        if tenth >= workload.events_in_a_cycle:
            return figures | _walk_in_turn(small, full, workload, options.runs)
        return figures | {"worst walk": "skipped: at a tenth of --stored, not every job has run"}


def _drain_in_turn(small: Wakeline, full: Wakeline, workload: Workload, step: int, runs: int) -> Figures:
    full.checkpoint()  # or the first drain would share the machine with the writing of the fills
    rounds = [[each.drain(workload.events(each.sent, step)) for each in (small, full)] for _ in range(runs)]
    of_small, of_full = zip(*rounds, strict=True)
    drain_table(f"Ingest of the last {runs} times {step:,} events")
    for wakeline, drains in ((small, of_small), (full, of_full)):
        report_drains(f"up to {wakeline.sent:,} stored", drains, [wakeline.disk_share()])
    return compare(of_full, of_small) | {"memory": of_full[-1].peak_memory_bytes / MIB}


def _read_in_turn(small: Wakeline, full: Wakeline, runs: int) -> Figures:
    _warm_up, *rounds = ([queries.time_event_reads(each) for each in (small, full)] for _ in range(runs + 1))
    of_small, of_full = zip(*rounds, strict=True)
    sizes = (f"{each.sent:,} stored" for each in (small, full))
    table("Reading events: median and p95 ms", "", *sizes, "Ratio of the medians")
    ratios, p95 = {}, {}
    for name in of_full[0]:
        medians = [[each[name].median_ms for each in side] for side in (of_small, of_full)]
        tails = [statistics.median(each[name].p95_ms for each in side) for side in (of_small, of_full)]
        ratios[name], p95[name] = median_ratio(medians[1], medians[0]), tails[1]
        cells = (f"{statistics.median(m):.1f}, {tail:.1f}" for m, tail in zip(medians, tails, strict=True))
        row(name, *cells, f"{ratios[name]:.2f}")
    uncounted = [name for name in ratios if name not in queries.COUNTED]
    return {
        "page": ratios["no filter"],
        "worst page": max(ratios[name] for name in uncounted if name != queries.BY_ID),
        "worst read": max(p95[name] for name in uncounted),
        "total": p95["no filter, with total"],
        "status total": p95["status, with total"],
    }


def _walk_in_turn(small: Wakeline, full: Wakeline, workload: Workload, runs: int) -> Figures:
    """Both have the same graph, but one has ten times the runs."""
    kinds = {"repeated": walks.repeated, "after a change": walks.after_a_change}
    walkers = {
        f"{each.sent:,} stored, {kind}": make(each, workload)
        for kind, make in kinds.items()
        for each in (small, full)
    }
    timings = walks.time_walks(walkers, runs)
    walks.report("Graph with ten times the runs", timings)
    ratios = (
        median_ratio(*(timings[f"{each.sent:,} stored, {kind}"][depth].rounds_ms for each in (full, small)))
        for kind in kinds
        for depth in walks.DEPTHS
    )
    return {"worst walk": max(ratios)}
