"""SQL apart from what a scheduler fills in anew for every run."""

import re

_TOKEN = re.compile(
    r"""(?P<comment>--[^\n]*|/\*.*?(?:\*/|\Z))
      | (?P<literal>'(?:[^'\\]++|\\.|'')*+'?|(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?(?!\w))
      | (?P<quoted>"[^"]*+"?|`[^`]*+`?)
      | \w++|\S""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
# A date, a time or a random id in a name, as in `events_20260301` or `orders__dbt_tmp134501`.
_RUN_STAMP = re.compile(r"\d{4}[-_]\d\d[-_]\d\d|[0-9a-f]{8}(?:[-_]?[0-9a-f]{4}){3}[-_]?[0-9a-f]{12}|\d{6,}")
_SIGN = re.compile(r"(?<=[(,=<>] )- \?")
_LIST = re.compile(r"\?(?: , \?)++")
_ROWS = re.compile(r"\( \? \)(?: , \( \? \))++")


def without_literals(sql: str) -> str:
    """Equal for two statements that differ only in literals, comments, spacing or the case of bare words."""
    words = []
    for token in _TOKEN.finditer(sql):
        if token.lastgroup == "literal":
            words.append("?")
        elif token.lastgroup != "comment":
            words.append(_RUN_STAMP.sub("#", token[0] if token.lastgroup else token[0].lower()))
    text = _SIGN.sub("?", " ".join(words).rstrip("; "))
    return _ROWS.sub("( ? )", _LIST.sub("?", text))
