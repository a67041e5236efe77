"""Applies the naming rules."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from cachetools import LRUCache

from wakeline_lineage.building.builder import Identity
from wakeline_lineage.building.fields import Name
from wakeline_lineage.names import shared_jobs, temporary
from wakeline_lineage.names.dates import without_dates
from wakeline_lineage.names.partitions import holds_paths, table_of
from wakeline_lineage.producers.trino import QUERY_ID, QUERY_JOB
from wakeline_schemas.kinds import AssetType
from wakeline_schemas.limits import MAX_NAME_CHARS, MIB
from wakeline_schemas.masking import mask_namespace, mask_text
from wakeline_schemas.rules import REFERENCE, Ignore, NameRewrite, Rules, Selection, compile_pattern

_MOST_REPLACEMENTS = 16


class NameRewriter:
    """Applies rules: the namespace mapping, then each rewrite in order, the presets, and the ignores."""

    def __init__(self, rules: Rules) -> None:
        self.presets = frozenset[str](rules.presets)
        self._namespaces = {mapping.old: mapping.new for mapping in rules.namespaces}
        self._schemes = {each.old.lower(): each.new for each in rules.namespaces if each.is_of_scheme}
        self._rewrites = [(rule, _compiled(rule.match)) for rule in rules.names]
        self._ignores = _Selector(rules.ignore)
        self._shared = _Selector(rules.shared_jobs)
        self._temporary = _Selector(rules.temporary)
        self._known = LRUCache[tuple[str, str, str], tuple[Identity, bool, int]](8 * MIB, itemgetter(2))

    def __call__(self, asset_type: AssetType, namespace: str, name: str) -> Name | None:
        """The spelling outside any pipeline, or None for an ignored asset."""
        identity = self.identify(asset_type, namespace, name, None)
        return None if identity is None else (identity.namespace, identity.name)

    def identify(
        self, asset_type: AssetType, namespace: str, name: str, owner: Name | None
    ) -> Identity | None:
        identity, is_ignored = self._look_up(asset_type, namespace, name)
        if is_ignored:
            return None
        if identity.is_temporary and owner is not None:
            job, _ = self._look_up("job", *owner)
            return identity._replace(name=temporary.owned_name(identity.name, (job.namespace, job.name)))
        return identity

    def is_shared(self, job: Name, parent: Name | None) -> bool:
        if "shared-jobs" in self.presets and shared_jobs.is_shared(job[1], parent[1] if parent else None):
            return True
        renamed, _ = self._look_up("job", *job)
        return self._shared.selects("job", renamed.namespace, renamed.name)

    def _look_up(self, asset_type: AssetType, namespace: str, name: str) -> tuple[Identity, bool]:
        if (known := self._known.get(key := (asset_type, namespace, name))) is None:
            renamed = self._rename(asset_type, *self._mapped(namespace, name))
            known = self._known[key] = (*renamed, 500 + 2 * len(namespace) + 2 * len(name))
        return known[0], known[1]

    def _mapped(self, namespace: str, name: str) -> Name:
        if "credentials" not in self.presets:
            return self._map(namespace), name
        # A mapping that was written for the namespace with its password goes on working.
        masked = namespace if namespace in self._namespaces else mask_namespace(namespace)
        return self._map(masked), mask_text(name)

    def _map(self, namespace: str) -> str:
        namespace = self._namespaces.get(namespace, namespace)
        scheme, separator, rest = namespace.partition("://")
        if (new_scheme := self._schemes.get(scheme.lower() + separator)) is None:
            return namespace
        return self._namespaces.get(new_scheme + rest, new_scheme + rest)

    def _rename(self, asset_type: AssetType, namespace: str, name: str) -> tuple[Identity, bool]:
        """Also whether the asset is ignored."""
        for rewrite, pattern in self._rewrites:
            if rewrite.covers(asset_type, namespace):
                rewritten = _rewrite(rewrite, pattern, name)
                name = rewritten if 0 < len(rewritten) <= MAX_NAME_CHARS else name
        short = self._shorten(asset_type, namespace, name)
        # Both count, so that turning a preset on does not undo a pattern that was written without it.
        names = {name, short}
        is_ignored = any(self._ignores.selects(asset_type, namespace, each) for each in names)
        if asset_type == "job":
            return Identity(namespace, short), is_ignored
        is_temporary = ("temporary" in self.presets and temporary.is_temporary(namespace, short)) or any(
            self._temporary.selects(asset_type, namespace, each) for each in names
        )
        return Identity(namespace, short, short != name, is_temporary), is_ignored

    def _shorten(self, asset_type: AssetType, namespace: str, name: str) -> str:
        if asset_type == "job":
            return without_dates(QUERY_ID.sub(QUERY_JOB, name)) if "dated-jobs" in self.presets else name
        return table_of(name) if "partitions" in self.presets and holds_paths(namespace) else name


class _Selector:
    def __init__(self, rules: Sequence[Ignore | Selection]) -> None:
        self._rules = [(rule, _compiled(rule.match)) for rule in rules]

    def selects(self, asset_type: str, namespace: str, name: str) -> bool:
        return any(rule.covers(asset_type, namespace) and _matches(each, name) for rule, each in self._rules)


def _compiled(pattern: str | None) -> Any:
    return None if pattern is None else compile_pattern(pattern)


def _matches(pattern: Any, name: str) -> bool:
    try:
        return pattern is None or pattern.search(name) is not None
    except UnicodeError:
        return False  # RE2 cannot read a name with a lone surrogate


def _rewrite(rule: NameRewrite, pattern: Any, name: str) -> str:
    if not _matches(pattern, name):
        return name
    if (template := rule.replace) is not None:
        name = pattern.sub(lambda match: _expand(template, match, pattern.groups), name, _MOST_REPLACEMENTS)
    return name.lower() if rule.case else name


def _expand(template: str, match: Any, groups: int) -> str:
    """The library's own expansion mangles non-ASCII text, and fails on a group that did not take part."""

    def meaning(reference: Any) -> str:
        symbol: str = reference[reference.lastindex]
        if not symbol.isdigit():
            return symbol
        return str(match[int(symbol)] or "" if 0 < int(symbol) <= groups else reference[0])

    return REFERENCE.sub(meaning, template)
