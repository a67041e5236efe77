"""A stretch of time."""

from dataclasses import dataclass

from wakeline_store.mongo.connection import Document


@dataclass(frozen=True, slots=True)
class Window:
    start: int | None = None  # inclusive
    end: int | None = None  # exclusive

    def holds(self, time: int) -> bool:
        return (self.start is None or time >= self.start) and (self.end is None or time < self.end)

    def match(self, field: str = "time") -> Document:
        bounds = {operator: t for operator, t in (("$gte", self.start), ("$lt", self.end)) if t is not None}
        return {field: bounds} if bounds else {}


ALWAYS = Window()
