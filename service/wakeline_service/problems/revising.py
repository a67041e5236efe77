"""From what a check found and what was stored, to the writes and the announcements."""

from dataclasses import dataclass, field
from typing import cast

from msgspec.structs import replace

from wakeline_lineage.answers.announced import news_of
from wakeline_lineage.changes.problems import Notices
from wakeline_schemas.answers.causes import ProblemKind
from wakeline_schemas.answers.health import HealthState
from wakeline_schemas.changes.naming import PROBLEM_FIELDS
from wakeline_schemas.ids import Key, content_key
from wakeline_schemas.times import SECOND
from wakeline_service.problems.findings import LATENESS, Finding
from wakeline_service.problems.notices import notices_of, owners_of
from wakeline_store.graph.health import StoredHealth
from wakeline_store.graph.problems import StoredProblem, filter_terms

_RETRY_AFTER = 600 * SECOND


@dataclass
class Revision:
    moment: int
    announces_since: int
    announces_lateness: bool
    stored: dict[Key, StoredHealth] = field(default_factory=dict)
    rows: dict[Key, StoredHealth | None] = field(default_factory=dict)  # only those that differ
    states: dict[Key, HealthState | None] = field(default_factory=dict)  # None if it cannot be judged
    problems: dict[Key, list[StoredProblem]] = field(default_factory=dict)
    notices: dict[Key, Notices] = field(default_factory=dict)
    postponed: dict[Key, bool] = field(default_factory=dict)  # each with whether it is silent

    def add(self, finding: Finding, *, is_silent: bool) -> None:
        """Every name gets the state, and the first gets the problems."""
        keys = [asset.key for asset in finding.names]
        announced, is_held = self._announce(finding, is_silent)
        problems = _stored_problems(finding)
        for asset in finding.names:
            own = problems if asset.key == keys[0] else []
            row = StoredHealth(
                asset.key,
                asset.type,
                finding.state,
                finding.due_at,
                sorted(set(keys) - {asset.key}),
                content_key(repr(own).encode()) if own else None,
                announced,
                is_held,
                finding.held_back_writer,
            )
            self._put(asset.key, row, own)
            self.states[asset.key] = finding.state

    def remove(self, key: Key) -> None:
        self._put(key, None, [])

    def add_fault(self, key: Key) -> None:
        """What was known stays, and readers are told that it is unchecked."""
        old = self.stored.get(key) or StoredHealth(key, "dataset", "unknown")
        self.rows[key] = replace(old, due_at=self.moment + _RETRY_AFTER, is_held=False, is_faulty=True)
        self.states[key] = None

    def _put(self, key: Key, row: StoredHealth | None, problems: list[StoredProblem]) -> None:
        old = self.stored.get(key)
        if row != old:
            self.rows[key] = row
        if (row and row.listed) != (old and old.listed):
            self.problems[key] = problems

    def _announce(self, finding: Finding, is_silent: bool) -> tuple[list[Key], bool]:
        """Gives what is announced afterwards, and whether its lateness is held."""
        olds = [self.stored[asset.key] for asset in finding.names if asset.key in self.stored]
        announced = {identity for old in olds for identity in old.announced}
        # Time that passes is never silent, whatever else put the asset in the queue.
        if is_silent and not any(old.is_held or (old.due_at or self.moment) < self.moment for old in olds):
            return sorted(announced), False
        times = {key: each.at for key, each in finding.problems.items() if each.kind in PROBLEM_FIELDS}
        held = set() if self.announces_lateness and any(old.is_held for old in olds) else {LATENESS}
        news = news_of(announced, times, self.announces_since, held)
        if news.begun or news.ended:
            self.notices[finding.names[0].key] = notices_of(finding, news)
        is_newly_late = LATENESS in times and times[LATENESS] >= self.announces_since
        return news.announced, is_newly_late and LATENESS not in news.announced


def _stored_problems(finding: Finding) -> list[StoredProblem]:
    if not finding.problems:
        return []
    dataset = finding.names[0].key
    terms = filter_terms(owners_of(finding), (asset.namespace for asset in finding.names))
    return [
        StoredProblem(
            content_key(dataset + identity),
            dataset,
            identity,
            cast(ProblemKind, problem.kind),
            problem.at,
            terms,
        )
        for identity, problem in sorted(finding.problems.items())
    ]
