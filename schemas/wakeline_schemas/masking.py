"""Keeps credentials out of everything derived from an event.

Every pattern takes linear time: a scan either cannot fail, or is bounded, or ends where the next begins.
"""

import re
from collections.abc import Iterator
from typing import Any

from wakeline_schemas.names import MASK, clean_name, clean_namespace

__all__ = [
    "MASK",
    "clean_name",
    "clean_namespace",
    "mask_facet",
    "mask_namespace",
    "mask_text",
    "may_hold_credentials",
]

# A password with a slash, as AWS keys have. Digits before the slash are a port, and `C:/` is a drive.
_USER_INFO = re.compile(
    r"(?<=://)(?![A-Za-z]:/)((?:[^/?#@:;\s\[]++(?:@[^/?#@:;\s]*+)?)?):(?!\d{1,5}[/?#;,])"
    r"""(?:(?!://)[^\s@'"])*+@(?:[^/\s@'"]*+@)*+"""
)
# GitHub and GitLab take a token in the user's place, and a clone's URL becomes a job's source location.
_TOKEN_AS_USER = re.compile(r"(?<=://)(?:gh[pousr]_|github_pat_|glpat-)[\w.-]{20,}+(?=[:@])")

# How the name of a secret ends. Hadoop puts the storage account after the name of an Azure key.
_NAME = (
    r"(?:account\.key|client\.secret|azure\.sas)\.[\w.-]{1,150}+"
    r"|pass(?:word|wd|phrase)|pwd|secret(?:_string)?|token|credentials?|auth\.user[.-]info"
    r"|(?:api|access|account|private|secret|master|symmetric|encryption|aws)[-_.]?key(?:[-_.]?id)?"
)
# The forms below are tried only where one of these begins, in the text's lower case.
_HINT = re.compile(rf"{_NAME}|identified|authorization|private key")
_STEMS = ("pass", "pwd", "secret", "token", "credential", "key", "azure.sas", "identified", "auth")

_QUOTE = r"""(?:\\?['"`])"""
# A literal that is cut off is masked to the end. Its quotes are escaped if it lies within another.
_LITERAL = (
    r"""[en]?(?P<quote>\\['"]|''(?=[^\s',;)])|['"](?!\s?\|\|)|\$\w{0,30}\$)"""
    r"(?P<secret>(?:(?P=quote){2}|(?!(?P=quote))\\?.)++)"
)
_BARE = (
    r"""(?![=>]|[en]?\\?['"]|\$\w{0,30}\$|\*\*\*#)"""
    r"""(?P<secret>\{[^}]{0,512}\}|(?!\()(?:(?!\\['"]|[,)](?:\s|$))[^\s;&'"])++)"""
)
# `a.token=b.token` is a join.
_NOT_A_COLUMN = r"(?!\w{1,80}+\.\w{0,80}?(?:password|secret|token|key)\b)"
_LOOK_BACK = 120


def _form(pattern: str, after: str = "") -> tuple[re.Pattern[str], re.Pattern[str] | None]:
    flags = re.DOTALL | re.MULTILINE
    return re.compile(pattern, flags), re.compile(rf"{after}\Z", flags) if after else None


_FORMS = [
    # PASSWORD 'x', "password": "x", 'password' = 'x', CREDENTIALS AS 'x'; but not a parser's complaint.
    _form(
        rf"(?<!unexpected )(?<!unrecognized )(?<!near )(?:{_NAME}){_QUOTE}?+"
        rf"(?:\s*+(?:=>|:=|[=:])\s*+|\s++(?:as\s++)?){_LITERAL}"
    ),
    _form(rf"password(?:\s*+\(|\s++for\s++[^=\s]{{1,200}}+\s*+=)\s*+{_LITERAL}"),
    _form(rf"identified\s++(?:with\s++\S{{1,80}}+\s++)?(?:by|as)\s++{_LITERAL}"),
    _form(rf"identified\s++by\s++(?!(?:password|random|values)\s){_BARE}"),
    _form(
        rf"(?:{_NAME}){_QUOTE}\s*+,\s*+{_LITERAL}",
        after=rf"(?:option|config|set|put|property)\(\s*+{_QUOTE}[\w.-]*+",
    ),
    _form(rf"(?:{_NAME})={_NOT_A_COLUMN}{_BARE}"),
    _form(rf"(?<=--)(?:{_NAME}) (?!--){_BARE}"),
    # A whole line of a properties or YAML file.
    _form(
        rf"""(?:{_NAME})[ \t]*+[=:][ \t]*+{_NOT_A_COLUMN}(?P<secret>[^\s;'"(]++);?[ \t\r]*+$""",
        after=r"^[ \t]*+(?:set )?[\w.-]*+",
    ),
    _form(rf"""authorization{_QUOTE}?\s*+[=:]\s*+{_QUOTE}?(?:bearer|basic) (?P<secret>[^\s'"\\]++)"""),
    _form(r"private key-----(?P<secret>(?:(?!-----end).)++)", after=r"-----begin [a-z ]*+"),
]
# MySQL's old password, which follows the new one.
_REPLACED = re.compile(rf"""['"]\s++replace\s++{_LITERAL}""", re.DOTALL)
_SECRET_KEY = re.compile(rf"(?:{_NAME}|^authorization)$", re.IGNORECASE)
_SECRET_VARIABLE = re.compile(r"PASS|[A-Z_]PWD|SECRET|TOKEN|KEY|CREDENTIAL|AUTH|SIGNATURE", re.IGNORECASE)


def may_hold_credentials(text: str) -> bool:
    has_uri = ("://" in text or "jdbc:" in text) and ("@" in text or "=" in text)
    return has_uri or _HINT.search(text.lower()) is not None


def mask_text(text: str) -> str:
    """Mask the credentials in URIs, SQL, connection strings and settings."""
    if text.isidentifier():
        return text
    if "@" in (text := clean_name(text)):
        text = _TOKEN_AS_USER.sub(MASK, _USER_INFO.sub(rf"\1:{MASK}@", text))
    pieces, done = [], 0
    for start, end in _secrets_in(text.replace("İ", "I").lower()):  # the one letter that would become two
        pieces.append(text[done:start])
        done = end
    return MASK.join([*pieces, text[done:]])


def mask_namespace(namespace: str) -> str:
    """Like `clean_namespace`, it removes a URI's password."""
    return mask_text(_USER_INFO.sub("", clean_namespace(namespace)))


def _secrets_in(lowered: str) -> Iterator[tuple[int, int]]:
    at = 0 if any(stem in lowered for stem in _STEMS) else len(lowered)
    while hint := _HINT.search(lowered, at):
        start, at = hint.span()
        for form, after in _FORMS:
            fits = after is None or after.search(lowered, max(start - _LOOK_BACK, 0), start)
            if fits and (found := form.match(lowered, start)):
                for each in filter(None, (found, _REPLACED.match(lowered, found.end()))):
                    yield each.span("secret")
                    at = each.end()
                break


def mask_facet(name: str, facet: Any) -> Any:
    masked = _mask_value(facet)
    if name == "environmentVariables" and isinstance(masked, dict):
        variables = masked.get("environmentVariables")
        if isinstance(variables, dict):
            masked["environmentVariables"] = {
                key: MASK if _SECRET_VARIABLE.search(key) else value for key, value in variables.items()
            }
        for variable in variables if isinstance(variables, list) else ():
            if isinstance(variable, dict) and _SECRET_VARIABLE.search(str(variable.get("name"))):
                variable["value"] = MASK
    return masked


def _mask_value(value: Any) -> Any:
    if isinstance(value, str):
        return mask_text(value)
    if isinstance(value, list):
        return [_mask_value(item) for item in value]
    if isinstance(value, dict):
        return {
            mask_text(key): MASK
            if isinstance(item, str) and _SECRET_KEY.search(key[-200:])
            else _mask_value(item)
            for key, item in value.items()
        }
    return value
