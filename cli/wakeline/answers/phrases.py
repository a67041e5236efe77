"""How every answer words an asset, a run, a time and its caveats."""

from collections.abc import Iterator, Sequence

from wakeline.output import counted
from wakeline_schemas.answers.common import AnswerAsset, Caveat
from wakeline_schemas.records import AssetName, Page, RunError, RunRecord

_UNITS = (("d", 86_400), ("h", 3600), ("m", 60), ("s", 1))
_LONGEST_ERROR_CHARS = 300
_LISTED_NAMES = 8


def title(asset: AssetName) -> str:
    return f"{asset['name']} ({asset['namespace']})"


def owners(asset: AnswerAsset) -> str:
    return listed([owner["name"] for owner in asset["owners"]])


def listed(names: Sequence[str]) -> str:
    more = len(names) - _LISTED_NAMES
    return ", ".join(names[:_LISTED_NAMES]) + (f" and {more:,} more" if more > 0 else "")


def minute(time: str) -> str:
    """The API's times are all in UTC."""
    day, _, clock = time.partition("T")
    return f"{day} {clock[:5]} UTC"


def duration(milliseconds: int | None) -> str:
    """In its two largest units, as in `1h 5m`."""
    if milliseconds is None:
        return "unknown"
    if milliseconds < 1000:
        return f"{milliseconds}ms"
    rest = round(milliseconds / 1000)
    parts: list[tuple[int, str]] = []
    for unit, length in _UNITS:
        count, rest = divmod(rest, length)
        if count or parts:
            parts.append((count, unit))
    return " ".join(f"{count}{unit}" for count, unit in parts[:2] if count)


def run_state(run: RunRecord) -> str:
    state = "ABANDONED" if run["abandoned"] else run["state"]
    failed = run["failedChildren"]
    return f"{state} with {counted(failed, 'failed child run')}" if failed else state


def run_outcome(run: RunRecord) -> str:
    time = run["endedAt"] or run["startedAt"]
    return f"{run_state(run)}{f' at {minute(time)}' if time else ''}"


def error_line(error: RunError | None) -> str:
    """The start of an error, on one line. `wakeline runs get` prints all of it."""
    text = " ".join(((error["message"] or error["stackTrace"] or "") if error else "").split())
    return text if len(text) <= _LONGEST_ERROR_CHARS else text[:_LONGEST_ERROR_CHARS] + "..."


def labelled(rows: Sequence[tuple[str, str]], indent: str = "  ") -> Iterator[str]:
    """Aligns the values, and leaves out a row that has none."""
    width = max((len(label) for label, value in rows if value), default=0)
    return (f"{indent}{label:{width}}  {value}" for label, value in rows if value)


def caveat_lines(caveats: Sequence[Caveat]) -> Iterator[str]:
    return (f"Note: {caveat['message']}" for caveat in caveats)


def page_line(page: Page, shown: int, noun: str, *, at_least: bool = False) -> str:
    end = page["offset"] + shown
    more = f" For the next page, pass --offset {end}." if shown and end < page["total"] else ""
    return f"{shown:,} of {'at least ' * at_least}{counted(page['total'], noun)}.{more}"
