"""The namespaces that a token, a key or a topic is confined to."""

import fnmatch
import re
from collections.abc import Iterable
from functools import lru_cache

# In a pattern, `*` stands for any text. No pattern allows nothing; `None` in their place allows everything.
Patterns = tuple[str, ...]


def confinement_to(patterns: Iterable[str]) -> Patterns | None:
    distinct = tuple(dict.fromkeys(patterns))
    return None if "*" in distinct else distinct


def allows(patterns: Patterns, namespace: str) -> bool:
    return any(_compiled(pattern).match(namespace) for pattern in patterns)


@lru_cache(4_096)
def _compiled(pattern: str) -> re.Pattern[str]:
    # `[` and `?` occur in URIs, so they stay text.
    return re.compile(fnmatch.translate(re.sub(r"[\[?]", r"[\g<0>]", pattern)))
