"""Naming rules: an operator's way to merge spellings and to keep noise out of the graph.

Patterns are RE2, which never backtracks, so no pattern can stall ingest.
"""

import re
from typing import Annotated, Any, Literal, Self, get_args

import re2
from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from wakeline_schemas.kinds import AssetType
from wakeline_schemas.masking import clean_namespace

# Matching takes time in proportion to a pattern's compiled size, and each replacement searches anew.
_LARGEST_PROGRAM = 2_000
_SCHEME = re.compile(r"[A-Za-z][\w+.:-]*://")
# In a replacement: an escaped character, or a group as `$1` or `${1}`.
REFERENCE = re.compile(r"\\(.?)|\$([0-9])|\$\{([0-9])\}", re.DOTALL)
# The validation context of rules that are read from the database.
STORED = "stored"


def compile_pattern(pattern: str) -> Any:
    options = re2.Options()
    options.log_errors = False
    try:
        compiled = re2.compile(pattern, options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error.args[0]
        raise ValueError(
            f"is not an RE2 pattern, which has no look-around or back-references: {reason}"
        ) from None
    if compiled.programsize > _LARGEST_PROGRAM:
        raise ValueError("is too large a pattern; use smaller repeat counts")
    return compiled


def _checked(pattern: str) -> str:
    compile_pattern(pattern)
    return pattern


Pattern = Annotated[str, Field(min_length=1, max_length=1_000), AfterValidator(_checked)]
Namespace = Annotated[str, Field(max_length=1_000), AfterValidator(clean_namespace)]


Preset = Literal["partitions", "dated-jobs", "shared-jobs", "temporary", "spark", "dbt", "credentials"]
PRESETS: tuple[Preset, ...] = get_args(Preset)


class _Rule(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class NamespaceMapping(_Rule):
    old: Namespace = Field(alias="from")
    new: Namespace = Field(alias="to")

    @property
    def is_of_scheme(self) -> bool:
        return bool(_SCHEME.fullmatch(self.old) and _SCHEME.fullmatch(self.new))


_ONLY_IN = "Only in this namespace, or this whole scheme, as it is after mapping."


def _is_within(namespace: str, scope: str | None) -> bool:
    return scope is None or scope == namespace or (scope.endswith("://") and namespace.startswith(scope))


class _ScopedRule(_Rule):
    type: AssetType | None = Field(None, description="Only for this type of asset.")
    namespace: Namespace | None = Field(None, description=_ONLY_IN)

    def covers(self, asset_type: str, namespace: str) -> bool:
        return self.type in (None, asset_type) and _is_within(namespace, self.namespace)


class Selection(_Rule):
    match: Pattern = Field(description="Searched for in the name, as it is after rewriting.")
    namespace: Namespace | None = Field(None, description=_ONLY_IN)

    def covers(self, _asset_type: str, namespace: str) -> bool:
        return _is_within(namespace, self.namespace)


class NameRewrite(_ScopedRule):
    match: Pattern | None = None
    replace: str | None = Field(
        None, max_length=1_000, description=r"`\1` to `\9`, or `$1` to `$9`, stand for the pattern's groups."
    )
    case: Literal["lower"] | None = Field(None, description="For the whole name, after any replacement.")

    @model_validator(mode="after")
    def _names_only_groups_that_exist(self, info: ValidationInfo) -> Self:
        if self.replace is None and self.case:
            return self
        if self.match is None or self.replace is None:
            raise ValueError("needs a match and a replace, or case: lower")
        groups = compile_pattern(self.match).groups
        allowed = ["\\", "$", *map(str, range(1, groups + 1))]
        for reference in REFERENCE.finditer(self.replace):
            # An earlier release stored `$1` as plain text, and such a rule must stay readable.
            if reference[reference.lastindex or 0] not in allowed and info.context != STORED:
                raise ValueError(
                    rf"replace may use \\, \$ and the pattern's {groups} groups, but not {reference[0]}"
                )
        return self


class Ignore(_ScopedRule):
    match: Pattern | None = Field(None, description="Searched for in the name, as it is after rewriting.")

    @model_validator(mode="after")
    def _leaves_something(self) -> Self:
        if self.match is None and self.namespace is None:
            raise ValueError("needs a match or a namespace")
        return self


class Rules(_Rule):
    namespaces: list[NamespaceMapping] = Field([], max_length=5_000)
    names: list[NameRewrite] = Field([], max_length=100)
    ignore: list[Ignore] = Field([], max_length=100)
    shared_jobs: list[Selection] = Field([], max_length=100, alias="sharedJobs")
    temporary: list[Selection] = Field([], max_length=100)
    presets: list[Preset] = Field([], max_length=100, description="Left as they are when absent.")
    link_spellings: bool = Field(True, alias="linkSpellings")

    @field_validator("namespaces", mode="before")
    @classmethod
    def _may_be_a_plain_map(cls, value: Any) -> Any:
        return [{"from": old, "to": new} for old, new in value.items()] if isinstance(value, dict) else value

    @field_validator("presets")
    @classmethod
    def _has_one_order(cls, presets: list[Preset]) -> list[Preset]:
        return [preset for preset in PRESETS if preset in presets]

    @model_validator(mode="after")
    def _maps_each_namespace_once(self) -> Self:
        mapped = {mapping.old: mapping.new for mapping in self.namespaces}
        if len(mapped) < len(self.namespaces):
            raise ValueError("a namespace is mapped twice")
        if any(mapped.get(new, new) != new for new in mapped.values()):
            raise ValueError("a namespace is mapped to one that is mapped itself; map both to the final one")
        return self

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(by_alias=True, exclude_none=True)

    def as_request(self) -> dict[str, Any]:
        """Without `presets` unless they were given, since an empty list turns them off."""
        exclude = {"presets"} - self.model_fields_set
        return self.model_dump(by_alias=True, exclude_none=True, exclude=exclude)

    def replacing(self, stored: "Rules") -> Self:
        given = "presets" in self.model_fields_set
        return self if given else self.model_copy(update={"presets": stored.presets})
