"""The wording and the bounds of answers, with no server."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from wakeline.answers.check import check_markdown, code_span
from wakeline.answers.phrases import duration
from wakeline.assistant.bounding import LONGEST_REPLY_CHARS, bounded_json
from wakeline_tools.terminal import plain


@pytest.mark.parametrize(
    ("milliseconds", "text"),
    [
        (0, "0ms"),
        (59_600, "1m"),
        (61_000, "1m 1s"),
        (3_601_000, "1h"),
        (90_060_000, "1d 1h"),
        (None, "unknown"),
    ],
)
def test_a_duration_has_its_two_largest_units(milliseconds, text):
    assert duration(milliseconds) == text


@given(st.text("` \n\\a*<>[]|@", min_size=1).filter(str.strip))
def test_any_text_stays_inside_its_code_span(text):
    (line,) = MarkdownIt().parseInline(f"a {code_span(text)} b")
    assert [token.content for token in line.children] == ["a ", plain(text), " b"]


def test_markdown_fits_a_pull_request_comment_and_keeps_its_caveats():
    asset = {"type": "dataset", "name": "n" * 200, "owners": []}
    affected = [{"asset": asset, "columns": [], "certainty": "certain"}] * 30
    lost = {"asset": asset, "column": "c", "missingFrom": ["schema"], "affected": affected}
    check = {"breaking": [lost] * 100, "unused": [], "compared": [asset], "caveats": [{"message": "A gap."}]}
    text = "\n".join(check_markdown(check))
    assert len(text) < 65_536
    assert all(part in text for part in ("100 columns", "A gap.", "and 10 more", "The rest is left out"))


def test_a_short_reply_is_whole_and_a_long_one_keeps_its_start_and_its_caveats():
    caveat = {"kind": "gap", "message": "A gap."}
    assert json.loads(bounded_json({"items": [1] * 500})) == {"items": [1] * 500}
    items = [{"number": number, "sql": "x" * 100_000, "columns": ["c"] * 5_000} for number in range(100)]
    text = bounded_json({"items": items, "caveats": [caveat]})
    reply = json.loads(text)
    assert len(text) <= LONGEST_REPLY_CHARS
    assert (reply["items"][0]["number"], reply["caveats"][0]) == (0, caveat)
    assert f"{len(reply['items'])} of the 100 items of items" in reply["caveats"][1]["message"]
