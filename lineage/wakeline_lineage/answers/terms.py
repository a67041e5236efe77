"""How names, columns, tags and owners are compared with what someone types."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from functools import lru_cache

from wakeline_lineage.rules.state import AssetState

NAME_SEPARATORS = "./:"
MOST_TERMS = 2_000
# Stands among the terms of what has too many. No text that is typed can find it.
TOO_MANY = ""

_TERM_CHARS = 100
_WORD_MARK = "\1"  # so that the column `email` sorts before `billing_email`, and that before `emails`
_WORD = re.compile(r"[A-Z]?[a-z]{2,}[a-z0-9]*|[^\W_]{3,}")
_NO_QUOTES = str.maketrans("", "", '"`')
_COMPARED_CHARS = 200
_LEAST_LIKENESS = 0.6


def searchable(text: str) -> str:
    return text.casefold().encode(errors="replace").decode()


def plain_name(name: str) -> str:
    """Without letter case, quotes or a trailing slash."""
    return searchable(name).translate(_NO_QUOTES).rstrip("/") or searchable(name)


def term_of(text: str) -> str:
    return plain_name(text)[:_TERM_CHARS]


def terms_of(texts: Iterable[str]) -> list[str]:
    """Each text whole, then the words in it. A search finds the terms that begin with `term_of` its text."""
    wholes, words = dict[str, None](), dict[str, None]()
    for text in filter(None, texts):
        wholes[term_of(text)] = None
        if len(wholes) > MOST_TERMS:
            break
        words |= dict.fromkeys(_word_terms(text[:_TERM_CHARS]))
    terms = [*wholes, *words]
    return sorted(terms if len(terms) <= MOST_TERMS else [TOO_MANY, *terms[:MOST_TERMS]])


@lru_cache(maxsize=4_096)  # the same column names are in many tables
def _word_terms(text: str) -> tuple[str, ...]:
    # The whole text is found by its first word already.
    later = [word[0] for word in _WORD.finditer(text) if word.start()]
    if last_part := text.rpartition(".")[2] if "." in text else "":
        later.append(last_part)
    return tuple(term_of(word) + _WORD_MARK for word in later)


def best_match(texts: Iterable[str], typed: str) -> str | None:
    """The one by which a search finds their asset."""
    wanted = term_of(typed)
    likely = (text for text in texts if wanted in plain_name(text))
    found = ((term, text) for text in likely for term in terms_of([text]) if term.startswith(wanted))
    return min(found, default=(None, None))[1]


def tag_texts(asset: AssetState) -> list[str]:
    return [f"{key}={value}" if value else key for key, value in (*asset.tags, *asset.column_tags)]


def owner_texts(asset: AssetState) -> list[str]:
    return [name for name, _ in asset.owners]


def nearest_assets(assets: Iterable[AssetState], typed: str, most: int) -> list[AssetState]:
    """By how like the text each name is, or as many of its last parts as the text has."""
    text = plain_name(typed)[-_COMPARED_CHARS:]
    parts, matcher = len(_parts(text)), SequenceMatcher(b=text, autojunk=False)

    def likeness(name: str) -> float:
        matcher.set_seq1(".".join(_parts(name[-_COMPARED_CHARS:])[-parts:]))
        ratio = matcher.ratio() if matcher.quick_ratio() >= _LEAST_LIKENESS else 0
        is_akin = text in name or _parts(name)[-1] == _parts(text)[-1]
        return max(ratio, _LEAST_LIKENESS if is_akin else 0)

    ranked = [(likeness(plain_name(asset.name)), asset) for asset in assets]
    ranked.sort(key=lambda each: (-each[0], each[1].type, len(each[1].name), each[1].name, each[1].namespace))
    return [asset for score, asset in ranked[:most] if score >= _LEAST_LIKENESS]


def _parts(name: str) -> list[str]:
    return re.split(f"[{NAME_SEPARATORS}]", name)
