"""What can be wrong with an event."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

from wakeline_schemas.limits import MAX_PROBLEMS
from wakeline_schemas.masking import mask_text

ErrorCode = Literal[
    "NOT_JSON", "NOT_AN_EVENT", "INVALID_EVENT", "TOO_LARGE", "TOO_DEEP", "FORBIDDEN_NAMESPACE", "INTERNAL"
]
Path = tuple[str | int, ...]

_LONGEST_PATH_PART = 200
_INDEX = re.compile(r"/[0-9]+(?=/|$)")


class Problem(NamedTuple):
    """A fault or a warning. The message never quotes the event, which may hold secrets."""

    path: str
    message: str


@dataclass(frozen=True, slots=True)
class Failure:
    code: ErrorCode
    message: str
    faults: tuple[Problem, ...] = ()

    @property
    def cause_path(self) -> str:
        return without_indexes(self.faults[0].path) if self.faults else ""


class LimitExceededError(Exception):
    def __init__(self, path: Path, message: str) -> None:
        super().__init__(message)
        self.problem = problem_at(path, message)


def problem_at(path: Path, message: str) -> Problem:
    parts = (mask_text(str(part))[:_LONGEST_PATH_PART].replace("~", "~0").replace("/", "~1") for part in path)
    return Problem("".join(f"/{part}" for part in parts), message)


def without_indexes(path: str) -> str:
    """`/inputs/3/name` and `/inputs/7/name` are one cause: `/inputs/*/name`."""
    return _INDEX.sub("/*", path)


def capped(problems: list[Problem]) -> tuple[Problem, ...]:
    if len(problems) <= MAX_PROBLEMS:
        return tuple(problems)
    return (*problems[:MAX_PROBLEMS], Problem("", "has more problems than are listed"))


def failure_of(code: ErrorCode, faults: list[Problem]) -> Failure:
    first = faults[0]
    others = f" (and {len(faults) - 1} more)" if len(faults) > 1 else ""
    return Failure(code, f"{first.path or 'The event'} {first.message}{others}.", capped(faults))
