"""CSV replies whose cells stay text in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Sequence

from aiohttp import web

_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")  # noqa: RUF001


def csv_reply(
    header: Sequence[str], rows: Iterable[Sequence[str | int]], headers: dict[str, str]
) -> web.Response:
    text = io.StringIO()
    # Quoted, so that a spreadsheet that splits at semicolons finds no formula inside a cell.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    csv.writer(text).writerow(header)
    writer.writerows([_as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    body = text.getvalue().encode(errors="backslashreplace")
    return web.Response(body=body, content_type="text/csv", charset="utf-8", headers=headers)


def _as_text(cell: str) -> str:
    cell = cell.replace("\0", r"\x00")
    is_risky = cell.startswith(("\t", "\r", "\n")) or cell.lstrip().startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_risky else cell
