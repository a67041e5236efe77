"""Reading a facet of unknown quality: what has the wrong form is left out with a warning."""

from collections.abc import Iterator
from typing import Any

import msgspec

from wakeline_schemas.limits import MAX_LABEL_CHARS, MAX_LABELS, MAX_NAME_CHARS, MAX_PROBLEMS
from wakeline_schemas.masking import mask_text
from wakeline_schemas.problems import LimitExceededError, Path, Problem, problem_at

Json = dict[str, Any]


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

    def object(self, value: Any, path: Path) -> Json | None:
        if type(value) is dict:
            return value
        self.ignore(path, "an object")
        return None

    def members(self, value: Any, path: Path) -> Json:
        """An object that may be absent. Sorted, because key order is not part of an event's content."""
        return {} if value is None else dict(sorted((self.object(value, path) or {}).items()))

    def objects(self, holder: Json, key: str, path: Path) -> Iterator[tuple[Json, Path]]:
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

    def text(self, holder: Json, key: str, path: Path, *, required: bool = False) -> str | None:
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

    def labels(
        self, facet: Json, path: Path, list_key: str, name_key: str, detail_key: str
    ) -> list[tuple[str, str | None]] | None:
        """A list of names, each with an optional detail. None when all of it is flawed."""
        flaws_before, labels = self.flaws, set()
        for item, item_path in self.objects(facet, list_key, path):
            if (name := self.text(item, name_key, item_path, required=True)) is not None:
                detail = self.text(item, detail_key, item_path)
                labels.add((name[:MAX_LABEL_CHARS], detail[:MAX_LABEL_CHARS] if detail else None))
        if not labels and self.flaws > flaws_before:
            return None
        return sorted(labels, key=lambda label: (label[0], label[1] or ""))[:MAX_LABELS]


class Parent(msgspec.Struct, gc=False):
    job: tuple[str, str] | None = None
    run_id: str | None = None
    root_job: tuple[str, str] | None = None
    root_run_id: str | None = None


class RunReader(Reader):
    """Gathers what differs from run to run."""

    job = ("", "")
    parent: Parent | None = None

    def __init__(self) -> None:
        super().__init__()
        self.of_run: Json = {}  # by facet, the part that does repeat, and so belongs to the structure


def check_length(text: str, path: Path) -> None:
    if len(text) > MAX_NAME_CHARS:
        raise LimitExceededError(path, f"is longer than {MAX_NAME_CHARS} characters")
