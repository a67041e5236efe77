"""Prints tables for people and JSON for scripts. Text from events is never taken as markup or escapes."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Annotated

import typer

from wakeline_tools.terminal import UNSAFE_ABOVE_ASCII, plain

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]

_UNSAFE_IN_JSON = re.compile(rf"[{UNSAFE_ABOVE_ASCII}]")

_COLUMN_GAP = "  "
_WIDEST_PADDING = 72


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def print_line(text: str) -> None:
    print(plain(text), flush=True)


def print_bytes(content: bytes) -> None:
    """Exact bytes for a file or a pipe; text with its escapes spelled out for a terminal."""
    if sys.stdout.isatty():
        for line in content.decode(errors="backslashreplace").split("\n"):
            print_line(line)
    else:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()


def print_json(value: object, *, indented: bool = False) -> None:
    import msgspec

    from wakeline_schemas.jsontext import dumps

    encoded = dumps(value)
    if indented:
        try:  # noqa: SIM105
            encoded = msgspec.json.format(encoded, indent=2)
        except (msgspec.DecodeError, RecursionError):
            pass  # NaN, a lone surrogate or deep nesting: one line is still right
    text = _UNSAFE_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", encoded.decode())
    sys.stdout.buffer.write(text.encode() + b"\n")
    sys.stdout.buffer.flush()


def print_result(as_json: bool, value: object, *lines: str) -> None:
    if as_json:
        print_json(value)
    else:
        for line in lines:
            print_line(line)


def print_table(rows: Iterable[Sequence[object]], headings: Sequence[str] = ()) -> None:
    for line in table_lines(rows, headings):
        print(line)
    sys.stdout.flush()


def table_lines(rows: Iterable[Sequence[object]], headings: Sequence[str] = ()) -> Iterator[str]:
    """One row a line whatever the terminal's width, so that ids can be copied and `grep` works."""
    from rich.cells import cell_len

    lines = [[plain(cell) for cell in row] for row in (headings, *rows) if row]
    widths = [min(max(map(cell_len, column)), _WIDEST_PADDING) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
        yield _COLUMN_GAP.join(cells).rstrip()
