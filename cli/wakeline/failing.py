"""How a command tells of a failure."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from wakeline.output import table_lines
from wakeline_schemas.errors import WakelineError
from wakeline_tools.terminal import print_note

if TYPE_CHECKING:
    from wakeline_schemas.records import Candidate


class AmbiguousName(WakelineError):
    def __init__(self, message: str, candidates: Sequence["Candidate"], total: int) -> None:
        super().__init__(message)
        self.candidates = candidates
        self.total = total

    def candidate_lines(self) -> list[str]:
        rows = [(each["id"], each["type"], each["namespace"], each["name"]) for each in self.candidates]
        lines = list(table_lines(rows, ("ID", "TYPE", "NAMESPACE", "NAME")))
        return [*lines, f"and {self.total - len(rows):,} more"] if self.total > len(rows) else lines


def print_failure(error: WakelineError) -> None:
    if isinstance(error, AmbiguousName):
        for line in error.candidate_lines():
            print_note(line)
    print_note(f"wakeline: {error}")
