"""Reading a facet of unknown quality: what has the wrong structure is left out with a warning."""

from collections.abc import Iterator
from typing import Any

from wakeline_schemas.limits import MAX_NAME_CHARS, MAX_PROBLEMS
from wakeline_schemas.masking import mask_text
from wakeline_schemas.problems import LimitExceededError, Path, Problem, problem_at


class Reader:
    def __init__(self) -> None:
        self.warnings: list[Problem] = []
        self.flaws = 0  # goes on counting when the list is full

    def warn(self, path: Path, message: str) -> None:
        self.flaws += 1
        if len(self.warnings) <= MAX_PROBLEMS:
            self.warnings.append(problem_at(path, message))

    def ignore(self, path: Path, wanted: str) -> None:
        self.warn(path, f"must be {wanted}, and was ignored")

    def object(self, value: Any, path: Path) -> dict[str, Any] | None:
        if type(value) is dict:
            return value
        self.ignore(path, "an object")
        return None

    def members(self, value: Any, path: Path) -> dict[str, Any]:
        """An object that may be absent. Sorted, because key order is not part of an event's content."""
        return {} if value is None else dict(sorted((self.object(value, path) or {}).items()))

    def objects(self, holder: dict[str, Any], key: str, path: Path) -> Iterator[tuple[dict[str, Any], Path]]:
        """The objects of a list that may be absent, each with its path."""
        items = holder.get(key)
        if type(items) is not list:
            if items is not None:
                self.ignore((*path, key), "a list")
            return
        for index, item in enumerate(items):
            if type(item) is dict:
                yield item, (*path, key, index)
            else:
                self.ignore((*path, key, index), "an object")

    def text(self, holder: dict[str, Any], key: str, path: Path, *, required: bool = False) -> str | None:
        value = holder.get(key)
        if type(value) is str:
            return mask_text(value)
        if required or value is not None:
            self.ignore((*path, key), "a string")
        return None

    def name(self, holder: Any, path: Path) -> tuple[str, str] | None:
        """The namespace and name by which a facet refers to an asset."""
        if type(holder) is dict:
            namespace, name = holder.get("namespace"), holder.get("name")
            if type(namespace) is str and type(name) is str and name:
                return namespace, name
        self.ignore(path, "an object with a namespace and a name")
        return None


def check_length(text: str, path: Path) -> None:
    if len(text) > MAX_NAME_CHARS:
        raise LimitExceededError(path, f"is longer than {MAX_NAME_CHARS} characters")
