"""Whether a change may be merged, for a terminal or a pull request."""

import re
from collections.abc import Callable, Iterator

from wakeline.answers import phrases
from wakeline.answers.impact import reach
from wakeline.output import counted
from wakeline_schemas.answers.check import Check, LostColumn
from wakeline_schemas.answers.impact import Affected
from wakeline_tools.terminal import plain

_LISTED_AFFECTED = 20
# GitHub refuses a comment of more than 65,536 characters.
_LONGEST_MARKDOWN_CHARS = 60_000
_PLACES = {"schema": "schema", "columnLineage": "column lineage"}

# Sets off text that came from events.
Quote = Callable[[str], str]


def check_lines(check: Check) -> Iterator[str]:
    yield _verdict(check)
    yield from _losses(check, str)
    yield from phrases.caveat_lines(check["caveats"])


def check_markdown(check: Check) -> Iterator[str]:
    # The caveats come first, so that a cut never hides that the answer is incomplete.
    notes = [f"- Note: {code_span(caveat['message'])}" for caveat in check["caveats"]]
    room = _LONGEST_MARKDOWN_CHARS
    for line in ("### Lineage check", "", f"**{_verdict(check)}**", "", *notes, *_losses(check, code_span)):
        room -= len(line) + 1
        if room < 0:
            yield "- The rest is left out. `wakeline check --json` has all of it."
            return
        yield line


def code_span(text: str) -> str:
    """Escapes would not do: GitHub makes links and mentions of escaped text, but never of code."""
    text = plain(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " if text[:1] in "` " or text[-1:] in "` " else ""
    return f"{fence}{padding}{text}{padding}{fence}"


def _verdict(check: Check) -> str:
    compared = counted(len(check["compared"]), "compared dataset")
    if check["breaking"]:
        return f"Breaking: this change loses {counted(len(check['breaking']), 'column')} in use."
    if not check["compared"]:
        return "Cannot tell: nothing could be compared."
    if check["state"] != "ok":
        return f"Cannot tell: the check is incomplete, though it found no breaking change in {compared}."
    return f"No breaking change in {compared}."


def _losses(check: Check, quote: Quote) -> Iterator[str]:
    for lost in check["breaking"]:
        affected = lost["affected"]
        yield f"- {_loss(lost, quote)}. That reaches {reach(affected)}:"
        yield from (f"  - {_affected(each, quote)}" for each in affected[:_LISTED_AFFECTED])
        if len(affected) > _LISTED_AFFECTED:
            yield f"  - and {len(affected) - _LISTED_AFFECTED:,} more"
    for lost in check["unused"]:
        yield f"- {_loss(lost, quote)}, which nothing is known to use."


def _loss(lost: LostColumn, quote: Quote) -> str:
    places = " and ".join(_PLACES[place] for place in lost["missingFrom"])
    return f"{quote(lost['asset']['name'])} loses {quote(lost['column'])} from its {places}"


def _affected(affected: Affected, quote: Quote) -> str:
    asset = affected["asset"]
    text = f"{asset['type']} {quote(asset['name'])}"
    if affected["columns"]:
        text += f": {quote(phrases.listed(affected['columns']))}"
    if affected["certainty"] == "possible":
        text += " (possibly)"
    return f"{text}, owned by {quote(phrases.owners(asset))}" if asset["owners"] else text
