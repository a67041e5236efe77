"""What the benchmark holds wakeline to, and the summary that says which targets are met."""

import operator
from typing import NamedTuple

from bench.report import row, table

Figures = dict[str, float | str]  # in place of a figure, the reason that there is none

_COMPARISONS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}


class SkippedError(Exception):
    """A part cannot run here. The text says why."""


class Target(NamedTuple):
    title: str
    part: str
    figure: str
    comparison: str
    bound: float
    unit: str = ""


TARGETS = [
    Target("Kafka ingest ÷ the floor, repeating jobs", "ingest", "speed", "at least", 0.6),
    Target("Kafka ingest ÷ the floor, wide events", "wide", "speed", "at least", 0.5),
    Target("Kafka ingest ÷ the floor, captured events", "captured", "speed", "at least", 0.5),
    Target("Kafka ingest ÷ the floor, cold", "cold", "speed", "at least", 0.2),
    Target("HTTP ingest until folded ÷ the HTTP floor", "http", "speed", "at least", 0.7),
    Target("Kafka ingest ÷ the peer", "peer", "speed", "at least", 15),
    Target("A first walk ÷ the peer's speed, depth 3", "peer", "first 3", "at least", 5),
    Target("A first walk ÷ the peer's speed, depth 10", "peer", "first 10", "at least", 5),
    Target("A repeated walk ÷ the peer's speed, depth 3", "peer", "repeated 3", "at least", 5),
    Target("A repeated walk ÷ the peer's speed, depth 10", "peer", "repeated 10", "at least", 5),
    Target("The single writer's share of CPU, repeating jobs", "ingest", "single writer", "under", 0.1),
    Target("The single writer's share of CPU, cold", "cold", "single writer", "under", 0.1),
    Target("Disk ÷ raw bytes, repeating jobs", "ingest", "disk", "at most", 0.2),
    Target("Disk ÷ raw bytes, cold", "cold", "disk", "at most", 0.5),
    Target("A page of events, full ÷ a tenth: no filter", "scale", "page", "at most", 1.2),
    Target("A page of events, full ÷ a tenth: the worst filter", "scale", "worst page", "at most", 1.2),
    Target("A page with `total`, full, p95: no filter", "scale", "total", "under", 50, " ms"),
    Target("A page with `total`, full, p95: by status", "scale", "status total", "under", 50, " ms"),
    Target("Get by id and pages, full, the worst p95", "scale", "worst read", "under", 50, " ms"),
    Target("Kafka ingest, full ÷ a tenth", "scale", "speed", "at least", 0.8),
    Target("A walk's time, full ÷ a tenth: the worst", "scale", "worst walk", "at most", 1.5),
    Target("Produce to visible, p99", "live", "p99", "under", 250, " ms"),
    Target("Worker memory, repeating jobs", "ingest", "memory", "under", 250, " MiB"),
    Target("Worker memory, wide events", "wide", "memory", "under", 250, " MiB"),
    Target("Worker memory, captured events", "captured", "memory", "under", 250, " MiB"),
    Target("Worker memory, cold", "cold", "memory", "under", 250, " MiB"),
    Target("Worker memory, HTTP", "http", "memory", "under", 250, " MiB"),
    Target("Worker memory, filling the full database", "scale", "memory", "under", 250, " MiB"),
]


def print_summary(outcomes: dict[str, Figures | str]) -> None:
    """For each part, `outcomes` has its figures or else the reason that there are none."""
    table("Summary", "Row", "Measured", "Target", "Met")
    for target in TARGETS:
        outcome, wanted = outcomes[target.part], f"{target.comparison} {target.bound:g}{target.unit}"
        figure = outcome if isinstance(outcome, str) else outcome[target.figure]
        if isinstance(figure, str):
            row(target.title, figure, wanted, "-")
        else:
            is_met = _COMPARISONS[target.comparison](figure, target.bound)
            shown = f"{figure:,.1f}" if figure >= 10 else f"{figure:.3f}"
            row(target.title, shown + target.unit, wanted, "Yes" if is_met else "No")
