"""JSON that loses nothing: lone surrogates, huge integers and each number's digits all survive.

The fast libraries go first; whatever they refuse takes an exact path through the standard library.
msgspec reads. orjson writes, because it checks the depth on its way, which else would double the cost.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any, Self

import msgspec
import orjson

from wakeline_schemas.jsonscan import has_more_values, is_deeper
from wakeline_schemas.limits import MAX_DEPTH, MAX_VALUES

BOM = b"\xef\xbb\xbf"

_NON_FINITE = frozenset({"NaN", "Infinity", "-Infinity"})
_DEEPEST_TEXT = 1_000
_LONGEST_INT_DIGITS = 4_000  # Python refuses to convert much more
_NUMBER = re.compile(r"(-?)(\d+)(?:\.(\d+))?(?:[eE]([-+]?\d+))?")
# orjson refuses to write more than 254 levels, so padding a value makes it check our limit for free.
_DEPTH_PADDING = 254 - MAX_DEPTH
_PADDED = reduce(lambda inner, _: [inner], range(_DEPTH_PADDING - 1), list[Any]([...]))


class NotJsonError(ValueError):
    pass


class TooDeepError(ValueError):
    pass


class WrittenNumber(float):
    """A number that remembers its text, because a float cannot hold every JSON number."""

    __slots__ = ("text",)
    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        return number

    def __reduce__(self) -> tuple[type[Self], tuple[str]]:
        return type(self), (self.text,)


@dataclass(frozen=True, slots=True)
class Verbatim:
    """Valid JSON text that `dumps` embeds as it is."""

    text: bytes


@dataclass(slots=True)
class Parsed:
    value: Any
    canonical: bytes
    has_non_finite: bool = False


_fast_decoder = msgspec.json.Decoder(float_hook=WrittenNumber)
_checker = msgspec.json.Decoder(msgspec.Raw)


def loads(raw: bytes | str) -> Any:
    if isinstance(raw, str):
        raw = raw.encode(errors="backslashreplace")
    try:
        return _fast_decoder.decode(raw)
    except (ValueError, RecursionError):
        # Replies wrap a payload of the greatest depth in a few more levels.
        return _load_exactly(raw, MAX_DEPTH + 20)[0]


def parse(raw: bytes) -> Parsed:
    """Read one message, along with the canonical text that its id is made from."""
    try:
        value = _fast_decoder.decode(raw)
        text = orjson.dumps(
            _PADDED,
            default=lambda item: value if item is ... else _canonical_fragment(item),
            option=orjson.OPT_SORT_KEYS,
        )
        return Parsed(value, text[_DEPTH_PADDING:-_DEPTH_PADDING])
    except (ValueError, TypeError, RecursionError):
        value, has_non_finite = _load_exactly(raw, MAX_DEPTH)
        return Parsed(value, _write_exactly(value, _canonical_number, sort=True), has_non_finite)


def dumps(value: Any) -> bytes:
    """Compact, strictly valid JSON: NaN and Infinity become strings."""
    try:
        text = orjson.dumps(value, default=_written_fragment, option=orjson.OPT_PASSTHROUGH_DATACLASS)
    except TypeError:
        return _write_exactly(value, _written_number, sort=False)
    # A copy: orjson's result holds on to its whole buffer, which is 4 KiB or up to ten times the text.
    return bytes(memoryview(text))


def dumps_distinctly(value: Any) -> bytes:
    """For hashing: unlike `dumps`, it tells NaN from "NaN"."""
    try:
        return orjson.dumps(value, default=_canonical_fragment)
    except TypeError:
        return _write_exactly(value, _canonical_number, sort=False)


def has_too_many_values(raw: bytes) -> bool:
    return has_more_values(raw, MAX_VALUES)


def is_json(raw: bytes) -> bool:
    """Of the syntax alone: a byte inside a string need not be UTF-8."""
    try:
        _checker.decode(raw)
    except (ValueError, RecursionError):
        try:  # for NaN and lone surrogates
            json.loads(raw.decode("latin-1"), parse_int=str)
        except (ValueError, RecursionError):
            return False
    return True


def _load_exactly(raw: bytes, max_depth: int) -> tuple[Any, bool]:
    raw = raw.removeprefix(BOM)
    try:
        text = raw.decode()
    except UnicodeDecodeError as error:
        raise NotJsonError(f"is not UTF-8 (byte {error.start})") from None
    if not text.strip():
        raise NotJsonError("is empty")
    is_deep = is_deeper(raw, max_depth)
    too_deep = TooDeepError(f"is nested deeper than {MAX_DEPTH} levels")
    if is_deep and is_deeper(raw, _DEEPEST_TEXT):
        raise too_deep
    constants: list[str] = []

    def constant(name: str) -> WrittenNumber:
        constants.append(name)
        return WrittenNumber(name)

    try:
        value = json.loads(text, parse_float=WrittenNumber, parse_int=_integer, parse_constant=constant)
    except json.JSONDecodeError as error:
        raise NotJsonError(f"is not JSON ({error.msg}: line {error.lineno}, column {error.colno})") from None
    except RecursionError:
        raise (too_deep if is_deep else NotJsonError("is not JSON (its brackets do not match)")) from None
    # As on the fast path, what a repeated key hides is gone.
    if is_deep and _has_more_levels(value, max_depth):
        raise too_deep
    return value, bool(constants)


def _has_more_levels(value: Any, depth: int) -> bool:
    level: list[Any] = [[value]]
    for _ in range(depth + 1):
        children = (child for each in level for child in (each.values() if type(each) is dict else each))
        level = [child for child in children if type(child) in (dict, list)]
    return bool(level)


def _integer(text: str) -> int | WrittenNumber:
    return int(text) if len(text) <= _LONGEST_INT_DIGITS else WrittenNumber(text)


def _canonical_number(number: WrittenNumber) -> str:
    """Digits and exponent with no spare zeros, so that no library's float printing is part of an id."""
    parts = _NUMBER.fullmatch(number.text)
    if parts is None:
        return number.text
    sign, whole, fraction, exponent = parts.groups()
    if (fraction is None and exponent is None) or len(exponent or "") > _LONGEST_INT_DIGITS:
        return number.text
    digits = (whole + (fraction or "")).lstrip("0")
    significant = digits.rstrip("0")
    if not significant:
        return f"{sign}0e0"
    return f"{sign}{significant}e{int(exponent or 0) - len(fraction or '') + len(digits) - len(significant)}"


def _written_number(number: WrittenNumber) -> str:
    return f'"{number.text}"' if number.text in _NON_FINITE else number.text


def _canonical_fragment(number: WrittenNumber) -> orjson.Fragment:
    return orjson.Fragment(_canonical_number(number))


def _written_fragment(value: object) -> orjson.Fragment:
    if isinstance(value, WrittenNumber):
        return orjson.Fragment(_written_number(value))
    if isinstance(value, Verbatim):
        return orjson.Fragment(value.text)
    raise TypeError(f"{type(value).__name__} is not JSON")


def _write_exactly(root: Any, number_text: Callable[[WrittenNumber], str], *, sort: bool) -> bytes:
    scalar_text = json.JSONEncoder(ensure_ascii=False).encode

    def write(value: Any) -> str:
        if isinstance(value, dict):
            keys = sorted(value) if sort else value
            return "{" + ",".join([f"{scalar_text(key)}:{write(value[key])}" for key in keys]) + "}"
        if isinstance(value, list | tuple):
            return "[" + ",".join([write(item) for item in value]) + "]"
        if isinstance(value, WrittenNumber):
            return number_text(value)
        if isinstance(value, Verbatim):
            return value.text.decode()
        return scalar_text(value)

    # A lone surrogate has no UTF-8 form; its backslash form is also its JSON escape.
    return write(root).encode(errors="backslashreplace")
