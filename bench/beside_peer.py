"""Ingest and walks, beside Data.Rentgen."""

import argparse

from bench import walks
from bench.harness import Servers, Wakeline
from bench.ingest import compare, drain_table, report_drains
from bench.peer import PACKAGE, Peer
from bench.report import median_ratio
from bench.targets import Figures, SkippedError
from bench.workload import Workload

_BASELINE = "the peer, with column lineage"


def measure(servers: Servers, options: argparse.Namespace) -> Figures:
    workload = Workload()
    if options.events < workload.events_in_a_cycle:
        raise SkippedError(f"its walks need --events of at least {workload.events_in_a_cycle:,}")
    events = list(workload.events(0, options.events))
    drain_table(f"Ingest beside {PACKAGE}")
    speeds, timings = [], {}
    for batch_mib in options.peer_batch_mib:
        theirs, ours, their_disk, our_disk = [], [], [], []
        for _ in range(options.runs):
            with Peer(servers, workload, batch_mib) as peer:
                theirs.append(peer.drain(events))
                their_disk.append(peer.disk_share())
                peer.check()
                with Wakeline(servers) as wakeline:
                    ours.append(wakeline.drain(events))
                    our_disk.append(wakeline.disk_share())
                    wakeline.check()
                    timings = timings or _time_walks(peer, wakeline, workload, options.runs)
        report_drains(f"the peer, {batch_mib} MiB a partition", theirs, their_disk)
        report_drains("wakeline", ours, our_disk)
        speeds.append(compare(ours, theirs)["speed"])
    print(f"\nwakeline is at {min(speeds):.1f} times the peer's best.")
    walks.report("Graph beside the peer", timings)
    return {"speed": min(speeds)} | {
        f"{kind} {depth}": median_ratio(
            timings[_BASELINE][depth].rounds_ms, timings[f"wakeline, {kind}"][depth].rounds_ms
        )
        for kind in ("first", "repeated")
        for depth in walks.DEPTHS
    }


def _time_walks(
    peer: Peer, wakeline: Wakeline, workload: Workload, rounds: int
) -> dict[str, dict[int, walks.Timing]]:
    peer.start_api()
    wakeline.start_api()
    walkers = {
        "the peer, without column lineage": walks.of_peer(peer, workload, columns=False),
        _BASELINE: walks.of_peer(peer, workload, columns=True),
        "wakeline, first": walks.first(wakeline, workload),
        "wakeline, after a change": walks.after_a_change(wakeline, workload),
        "wakeline, repeated": walks.repeated(wakeline, workload),
    }
    return walks.time_walks(walkers, rounds)
