"""Applies the naming rules."""

from operator import itemgetter
from typing import Any

import re2
from cachetools import LRUCache

from wakeline_schemas.kinds import AssetType
from wakeline_schemas.limits import MAX_NAME_CHARS, MIB
from wakeline_schemas.rules import Rules, compile_pattern

Name = tuple[str, str]

_MOST_REPLACEMENTS = 16


class NameRewriter:
    """Applies rules: the namespace mapping, then each rewrite in order, then the ignores."""

    def __init__(self, rules: Rules) -> None:
        self._namespaces = {mapping.old: mapping.new for mapping in rules.namespaces}
        self._rewrites = [(rule, compile_pattern(rule.match)) for rule in rules.names]
        self._ignores = [(rule, compile_pattern(rule.match) if rule.match else None) for rule in rules.ignore]
        self._known = LRUCache[tuple[str, str, str], tuple[Name | None, int]](8 * MIB, itemgetter(1))

    def __call__(self, asset_type: AssetType, namespace: str, name: str) -> Name | None:
        if (known := self._known.get(key := (asset_type, namespace, name))) is None:
            renamed = self._rename(asset_type, self._namespaces.get(namespace, namespace), name)
            known = self._known[key] = (renamed, 400 + len(namespace) + 2 * len(name))
        return known[0]

    def _rename(self, asset_type: str, namespace: str, name: str) -> Name | None:
        try:
            for rewrite, pattern in self._rewrites:
                if rewrite.covers(asset_type, namespace):
                    rewritten = _substitute(pattern, rewrite.replace, name)
                    name = rewritten if 0 < len(rewritten) <= MAX_NAME_CHARS else name
            for ignore, pattern in self._ignores:
                if ignore.covers(asset_type, namespace) and (pattern is None or pattern.search(name)):
                    return None
        except UnicodeError:
            pass  # RE2 cannot read a name with a lone surrogate, so no pattern matches it
        return namespace, name


def _substitute(pattern: Any, template: str, name: str) -> str:
    def expand(match: Any) -> str:
        # The library's own expansion mangles non-ASCII text, and fails on a group that did not take part.
        return str(re2.sub(r"\\(.)", lambda e: "\\" if e[1] == "\\" else match[int(e[1])] or "", template))

    return str(pattern.sub(expand, name, _MOST_REPLACEMENTS))
