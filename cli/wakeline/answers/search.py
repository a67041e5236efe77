"""The assets that a search found."""

from collections.abc import Iterator

from wakeline.answers import phrases
from wakeline.output import table_lines
from wakeline_schemas.answers.search import SearchPage, SearchResult


def search_lines(page: SearchPage) -> Iterator[str]:
    if results := page["results"]:
        yield from table_lines(map(_row, results), ("TYPE", "NAMESPACE", "NAME", "MATCHED"))
    yield phrases.page_line(page, len(results), "asset", at_least=page["totalIsLowerBound"])
    yield from phrases.caveat_lines(page["caveats"])


def _row(result: SearchResult) -> tuple[str, ...]:
    asset, matched = result["asset"], result["matched"]
    text = "" if result["text"] == asset.get(matched) else f" {result['text']}"
    return asset["type"], asset["namespace"], asset["name"], matched + text
