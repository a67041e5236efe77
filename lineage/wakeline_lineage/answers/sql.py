"""SQL apart from what a scheduler fills in anew for every run."""

import re

_COMMENT = r"--[^\n]*|/\*.*?(?:\*/|\Z)"
_LITERAL = r"'(?:[^'\\]++|\\.|'')*+'?|(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?(?!\w)"
_QUOTED = r'"[^"]*+"?|`[^`]*+`?'
_TOKEN = re.compile(
    rf"(?P<comment>{_COMMENT})|(?P<literal>{_LITERAL})|(?P<quoted>{_QUOTED})|\w++|\S", re.DOTALL
)
_PLAIN = r"""[^\W\d]\w*+|[^\w'"`./-]++"""  # no literal, comment or quoted name starts in it
_UP_TO_LITERAL = re.compile(
    rf"((?:{_PLAIN}|{_COMMENT}|{_QUOTED}|(?!{_LITERAL})(?:\w++|.))*+)({_LITERAL}|\Z)", re.DOTALL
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


def around_literals(sql: str) -> tuple[tuple[str, bool], ...]:
    """A quick first look: statements that are equal in this are equal in `without_literals` too."""
    return tuple((text, bool(literal)) for text, literal in _UP_TO_LITERAL.findall(sql))
