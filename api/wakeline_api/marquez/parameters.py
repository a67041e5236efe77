"""The kinds of query parameter. How a fault's text begins decides its status and format."""

import re
from contextlib import suppress
from typing import Annotated, Any

from pydantic import Field, PlainValidator, WithJsonSchema

from wakeline_schemas.queries import Query
from wakeline_schemas.times import parse_bound

NOT_A_NUMBER = "is not a number."
NOT_A_TIME = "must be a full time with a zone"
NOT_ONE_OF = "must be one of"

MOST_ENTRIES = 1_000
MOST_DEPTH = 100

_NUMBER = re.compile(r"[-+]?[0-9]{1,100}")
_DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_ZONE = re.compile(r":\d\d(\.\d+)?(Z|[-+ ]\d\d:\d\d)(\[.+\])?$", re.IGNORECASE)


def capped(highest: int) -> Any:
    """Marquez has no upper bounds, so a larger number is cut down and not refused."""

    def validate(text: str) -> int:
        if not _NUMBER.fullmatch(text):
            raise ValueError(NOT_A_NUMBER)
        if int(text) < 0:
            raise ValueError("must be greater than or equal to 0")
        return min(int(text), highest)

    return PlainValidator(validate, json_schema_input_type=Annotated[int, Field(ge=0)])


def one_of(*choices: str) -> Any:
    def validate(text: str) -> str:
        if text.upper() not in choices:
            raise ValueError(f"{NOT_ONE_OF} [{', '.join(choices)}]")
        return text.upper()

    schema = WithJsonSchema({"type": "string", "enum": list(choices)})
    return PlainValidator(validate, json_schema_input_type=Annotated[str, schema])


def _text(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be blank")
    return text


def _time(text: str) -> int:
    with suppress(ValueError):
        if _ZONE.search(text):
            return parse_bound(text)
    raise ValueError(f"{NOT_A_TIME}, such as 2026-03-02T08:15:00Z")


def _date(text: str) -> int:
    with suppress(ValueError):
        if _DATE.fullmatch(text):
            return parse_bound(text)
    raise ValueError("must be a date, such as 2026-03-02")


Limit = Annotated[int, capped(MOST_ENTRIES), Field(description=f"Capped at {MOST_ENTRIES:,}.")]
Depth = Annotated[int, capped(MOST_DEPTH), Field(description=f"Capped at {MOST_DEPTH}.")]
Text = Annotated[str, PlainValidator(_text, json_schema_input_type=str)]
Time = Annotated[int, PlainValidator(_time), WithJsonSchema({"type": "string", "format": "date-time"})]
Date = Annotated[int, PlainValidator(_date), WithJsonSchema({"type": "string", "format": "date"})]


class Paged(Query):
    limit: Limit = 100
    offset: Annotated[int, capped(2**53)] = 0

    @property
    def part(self) -> slice:
        return slice(self.offset, self.offset + self.limit)
