"""What a change reaches, and where tagged data flows."""

from collections import Counter
from collections.abc import Iterator, Sequence

from wakeline.answers import phrases
from wakeline.output import counted, table_lines
from wakeline_schemas.answers.exposure import Exposure
from wakeline_schemas.answers.impact import Affected, Impact
from wakeline_schemas.records import Candidate

_HEADINGS = ("DEPTH", "CERTAINTY", "TYPE", "NAME", "COLUMNS", "OWNER")


def impact_lines(asset: Candidate, column: str | None, impact: Impact) -> Iterator[str]:
    subject = phrases.title(asset) if column is None else f"{column} in {phrases.title(asset)}"
    if affected := impact["affected"]:
        yield f"A change to {subject} reaches {reach(affected)}."
        yield from table_lines(_rows(affected), _HEADINGS)
    else:
        yield f"Nothing is known to depend on {subject}."
    yield from phrases.caveat_lines(impact["caveats"])


def exposure_lines(tag: str, exposure: Exposure) -> Iterator[str]:
    for each in exposure["tagged"]:
        columns = f": {phrases.listed(each['columns'])}" if each["columns"] else ""
        yield f"Tagged {tag}: {phrases.title(each['asset'])}{columns}"
    if exposed := exposure["exposed"]:
        yield f"It reaches {reach(exposed)}."
        rows = (
            (*row, "yes" if each["masked"] else "no", each["source"]["name"])
            for row, each in zip(_rows(exposed), exposed, strict=True)
        )
        yield from table_lines(rows, (*_HEADINGS, "MASKED", "FROM"))
    else:
        yield "It is not known to flow anywhere." if exposure["tagged"] else f"Nothing is tagged {tag}."
    yield from phrases.caveat_lines(exposure["caveats"])


def reach(affected: Sequence[Affected]) -> str:
    types = [each["asset"]["type"] for each in affected]
    text = " and ".join(counted(types.count(noun), noun) for noun in ("dataset", "job") if noun in types)
    possible = sum(each["certainty"] == "possible" for each in affected)
    return f"{text}, {possible:,} of them only possibly" if possible else text


def _rows(affected: Sequence[Affected]) -> Iterator[tuple[object, ...]]:
    """A namespace is long, so it is shown only where a name alone would be ambiguous."""
    uses = Counter((each["asset"]["type"], each["asset"]["name"]) for each in affected)
    for each in affected:
        asset = each["asset"]
        name = asset["name"] if uses[asset["type"], asset["name"]] == 1 else phrases.title(asset)
        columns, owners = phrases.listed(each["columns"]) or None, phrases.owners(asset) or None
        yield each["depth"], each["certainty"], asset["type"], name, columns, owners
