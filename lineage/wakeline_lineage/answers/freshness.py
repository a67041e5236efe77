"""When a dataset's next write is due, learnt from the times of its recent writes."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_low
from typing import NamedTuple

from wakeline_schemas.answers.health import FreshnessState
from wakeline_schemas.times import DAY, HOUR, LATEST, SECOND, EventOrder

FEWEST_WRITES = 4

_WEEK = 7 * DAY
_LONGEST_PIPELINE = 12 * HOUR  # a parent run that writes for longer is a service
_RECENT_GAPS = 15  # so few that a new schedule is soon learnt
_LEAST_GRACE = 300 * SECOND


class Write(NamedTuple):
    time: int
    pipeline: str | bytes | None = None  # its root run, or else its parent run
    order: EventOrder = b""  # of the event that completed it


class Freshness(NamedTuple):
    state: FreshnessState = "unknown"
    every: int | None = None
    due_at: int | None = None


def may_share_pipelines(times: Sequence[int]) -> bool:
    """False where these times, oldest first, show that each write had a pipeline run of its own."""
    gaps = _gaps(times)
    if not gaps or min(gaps) > _LONGEST_PIPELINE:
        return False
    return sum(gaps) <= _LONGEST_PIPELINE or max(gaps) > 2 * min(gaps)


def distinct_writes(writes: Sequence[Write]) -> list[int]:
    """Oldest first. The writes of one pipeline run, or of one burst, count as their last."""
    times, pipelines = set[int](), defaultdict[object, list[int]](list)
    for write in writes:
        if write.pipeline is None:
            times.add(write.time)
        else:
            pipelines[write.pipeline].append(write.time)
    for own in pipelines.values():
        times.update(own if max(own) - min(own) > _LONGEST_PIPELINE else [max(own)])
    return _without_bursts(sorted(times))


def _without_bursts(times: list[int]) -> list[int]:
    """A burst is short beside the pause after it, which a working day of hourly writes is not."""
    gaps = sorted(_gaps(times))
    for at in reversed(range(1, len(gaps))):
        if gaps[at] >= 3 * gaps[at - 1]:
            pauses = [(end, start) for end, start in pairwise(times) if start - end >= gaps[at]]
            starts = [times[0], *(start for _, start in pauses)]
            ends = [*(end for end, _ in pauses), times[-1]]
            if 4 * max(end - start for start, end in zip(starts, ends, strict=True)) <= median_low(gaps[at:]):
                return ends
    return times


@dataclass(frozen=True, slots=True)
class Schedule:
    """The usual gap between writes. Pauses, such as nights and weekends, are learnt from earlier weeks."""

    times: list[int]  # of the recent distinct writes, oldest first
    since: int  # the dataset's first write
    every: int
    grace: int

    @classmethod
    def of(cls, times: list[int], since: int) -> "Schedule | None":
        if len(times) < FEWEST_WRITES:
            return None
        gaps = _gaps(times)[-_RECENT_GAPS:]
        every = median_low(gaps)
        # A third of the gaps are this near to the usual one, however many pauses there are.
        jitter = sorted(abs(gap - every) for gap in gaps)[len(gaps) // 3]
        share = min(every // 2, max(2 * DAY, every // 8))
        return cls(times, since, every, max(share, min(every, HOUR), 8 * jitter, _LEAST_GRACE))

    def marks(self) -> dict[int, int]:
        """The moments just after the last write's counterparts, by how long ago: weeks, or else days."""
        for period, longest_gap in ((_WEEK, 6 * DAY), (DAY, 20 * HOUR)):
            marks = {ago: self.times[-1] - ago + self.every // 2 for ago in (period, 2 * period, 3 * period)}
            if self.every < longest_gap and marks[period] >= self.since:
                return {ago: mark for ago, mark in marks.items() if mark >= self.since}
        return {}

    def earlier_marks(self) -> list[int]:
        """Those that the recent writes do not reach back to."""
        return [mark for mark in self.marks().values() if mark < self.times[0]]

    def may_be_late(self, now: int) -> bool:
        """Pauses only ever put the due time off, so they need not be known while this is false."""
        return now > self.times[-1] + self.every + self.grace

    def freshness(self, now: int, following: Mapping[int, int]) -> Freshness:
        """`following` has the first write after each of the earlier marks."""
        due_at = min(self._expected(following) + self.grace, LATEST)
        return Freshness("late" if now > due_at else "fresh", self.every, due_at)

    def _expected(self, following: Mapping[int, int]) -> int:
        last, marks = self.times[-1], self.marks()
        usual = last + (max(self.every, 31 * DAY) if self.every >= 27 * DAY else self.every)
        repeats = sorted(
            ago + following.get(mark, self.times[bisect_right(self.times, mark)])
            for ago, mark in marks.items()
        )
        if _WEEK in marks:
            # One outage is no schedule. Where two weeks disagree, only a weekend is believed.
            is_weekend = len(repeats) == 2 and _is_weekend(repeats[0]) and repeats[1] - last < 4 * DAY
            return max(usual, repeats[1] if is_weekend else median_low(repeats))
        expected = max([usual, *repeats[:1]])
        if self.every < 6 * DAY and expected - last >= 8 * HOUR and not any(map(_is_weekend, self.times)):
            while _is_weekend(expected):  # nothing says yet that it is written on weekends
                expected += DAY
        return expected


def _gaps(times: Sequence[int]) -> list[int]:
    return [later - earlier for earlier, later in pairwise(times)]


def _is_weekend(time: int) -> bool:
    return time // DAY % 7 in (2, 3)  # 1 January 1970 was a Thursday
