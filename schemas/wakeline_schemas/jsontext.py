"""JSON that loses nothing: lone surrogates, huge integers and each number's digits all survive.

The fast libraries go first; whatever they refuse takes an exact path through the standard library.
"""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate
from typing import Any, Self

import msgspec
import orjson

from wakeline_schemas.limits import MAX_DEPTH, MAX_VALUES, MIB

BOM = b"\xef\xbb\xbf"

_NON_FINITE = frozenset({"NaN", "Infinity", "-Infinity"})
_DEEPEST_TEXT = 1_000
_LONGEST_INT_DIGITS = 4_000  # Python refuses to convert much more
_NUMBER = re.compile(r"(-?)(\d+)(?:\.(\d+))?(?:[eE]([-+]?\d+))?")
_NOT_BRACKETS = bytes(byte for byte in range(256) if byte not in b"[]{}")
_DEPTH_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")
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
        return orjson.dumps(value, default=_written_fragment, option=orjson.OPT_PASSTHROUGH_DATACLASS)
    except TypeError:
        return _write_exactly(value, _written_number, sort=False)


def dumps_distinctly(value: Any) -> bytes:
    """For hashing: unlike `dumps`, it tells NaN from "NaN"."""
    try:
        return orjson.dumps(value, default=_canonical_fragment)
    except TypeError:
        return _write_exactly(value, _canonical_number, sort=False)


def has_too_many_values(raw: bytes) -> bool:
    """Counted without parsing: a comma or an opening bracket comes before each value."""

    def count(text: bytes) -> int:
        return sum(map(text.count, b",[{"))

    if len(raw) <= MAX_VALUES or count(raw) <= MAX_VALUES:
        return False
    return any(total > MAX_VALUES for total in accumulate(map(count, _outside_strings(raw))))


def _outside_strings(raw: bytes) -> Iterator[bytes]:
    # Dropping escapes first leaves every quote a delimiter, so strings are every other piece.
    plain, quotes = raw.replace(b"\\\\", b"").replace(b'\\"', b""), 0
    for start in range(0, len(plain), MIB):
        pieces = plain[start : start + MIB].split(b'"')
        yield b"".join(pieces[quotes % 2 :: 2])
        quotes += len(pieces) - 1


def _load_exactly(raw: bytes, max_depth: int) -> tuple[Any, bool]:
    raw = raw.removeprefix(BOM)
    try:
        text = raw.decode()
    except UnicodeDecodeError as error:
        raise NotJsonError(f"is not UTF-8 (byte {error.start})") from None
    if not text.strip():
        raise NotJsonError("is empty")
    is_deep = _is_deeper(raw, max_depth)
    too_deep = TooDeepError(f"is nested deeper than {MAX_DEPTH} levels")
    if is_deep and _is_deeper(raw, _DEEPEST_TEXT):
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
    if is_deep and _has_more_levels(
        value, max_depth
    ):  # as on the fast path, what a repeated key hides is gone
        raise too_deep
    return value, bool(constants)


def _is_deeper(raw: bytes, depth: int) -> bool:
    if raw.count(b"[") + raw.count(b"{") <= depth:
        return False
    steps = b"".join(_outside_strings(raw)).translate(_DEPTH_STEPS, _NOT_BRACKETS)
    if steps.count(1) * 2 != len(steps):
        return False  # cut short, which the parser reports
    return any(map(depth.__lt__, accumulate(memoryview(steps).cast("b"))))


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
