"""Markdown tables, printed as their rows become known."""

import statistics
from collections.abc import Iterable


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def table(title: str, *headings: str) -> None:
    print(f"\n### {title}\n")
    row(*headings)
    row(*["---"] * len(headings))


def median_ratio(figures: Iterable[float], baselines: Iterable[float]) -> float:
    """Each run is divided by the baseline next to it in time, so that a drift of the machine cancels."""
    return statistics.median(figure / baseline for figure, baseline in zip(figures, baselines, strict=True))
