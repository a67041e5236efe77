"""What a change reaches, and where tagged data flows."""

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
        yield from table_lines(map(_row, affected), _HEADINGS)
    else:
        yield f"Nothing is known to depend on {subject}."
    yield from phrases.caveat_lines(impact["caveats"])


def exposure_lines(tag: str, exposure: Exposure) -> Iterator[str]:
    for each in exposure["tagged"]:
        columns = f": {phrases.listed(each['columns'])}" if each["columns"] else ""
        yield f"Tagged {tag}: {phrases.title(each['asset'])}{columns}"
    if exposed := exposure["exposed"]:
        yield f"It reaches {reach(exposed)}."
        rows = ((*_row(e), "yes" if e["masked"] else "no", e["source"]["name"]) for e in exposed)
        yield from table_lines(rows, (*_HEADINGS, "MASKED", "FROM"))
    else:
        yield "It is not known to flow anywhere." if exposure["tagged"] else f"Nothing is tagged {tag}."
    yield from phrases.caveat_lines(exposure["caveats"])


def reach(affected: Sequence[Affected]) -> str:
    types = [each["asset"]["type"] for each in affected]
    text = " and ".join(counted(types.count(noun), noun) for noun in ("dataset", "job") if noun in types)
    possible = sum(each["certainty"] == "possible" for each in affected)
    return f"{text}, {possible:,} of them only possibly" if possible else text


def _row(affected: Affected) -> tuple[object, ...]:
    asset = affected["asset"]
    columns, owners = phrases.listed(affected["columns"]) or None, phrases.owners(asset) or None
    return affected["depth"], affected["certainty"], asset["type"], asset["name"], columns, owners
