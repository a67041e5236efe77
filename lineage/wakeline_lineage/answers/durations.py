"""How long a job's runs take, and whether that is changing."""

from collections.abc import Sequence
from math import ceil
from statistics import median

from wakeline_schemas.answers.health import DurationRecord, Trend

FEWEST_FOR_TREND = 6

_LATEST_RUNS = 5
_NOTABLE_RATIO = 1.25
_NOTABLE_MS = 1_000


def summarise(durations_ms: Sequence[int]) -> DurationRecord:
    """Of completed runs, newest first."""
    if not durations_ms:
        return {"lastMs": None, "medianMs": None, "p95Ms": None, "trend": "unknown"}
    return {
        "lastMs": durations_ms[0],
        "medianMs": round(median(durations_ms)),
        "p95Ms": _percentile(durations_ms, 0.95),
        "trend": _trend(durations_ms),
    }


def _trend(durations_ms: Sequence[int]) -> Trend:
    """The latest runs against the older half. One slow run, or a job's ordinary spread, is no trend."""
    if len(durations_ms) < FEWEST_FOR_TREND:
        return "unknown"
    half = len(durations_ms) // 2
    latest, older = median(durations_ms[: min(half, _LATEST_RUNS)]), durations_ms[half:]
    usual = median(older)
    if latest > max(usual * _NOTABLE_RATIO, usual + _NOTABLE_MS, _percentile(older, 0.9)):
        return "slower"
    if latest < min(usual / _NOTABLE_RATIO, usual - _NOTABLE_MS, _percentile(older, 0.1)):
        return "faster"
    return "steady"


def _percentile(values: Sequence[int], share: float) -> int:
    return sorted(values)[ceil(share * len(values)) - 1]
