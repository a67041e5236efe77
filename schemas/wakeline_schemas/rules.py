"""Naming rules: an operator's way to merge spellings and to keep noise out of the graph.

Patterns are RE2, which never backtracks, so no pattern can stall ingest.
"""

from typing import Annotated, Any, Self

import re2
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, field_validator, model_validator

from wakeline_schemas.kinds import AssetType
from wakeline_schemas.masking import clean_namespace

# Matching takes time in proportion to a pattern's compiled size, and each replacement searches anew.
_LARGEST_PROGRAM = 2_000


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


class _Rule(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class NamespaceMapping(_Rule):
    old: Namespace = Field(alias="from")
    new: Namespace = Field(alias="to")


class _ScopedRule(_Rule):
    type: AssetType | None = Field(None, description="Only for this type of asset.")
    namespace: Namespace | None = Field(None, description="Only in this namespace, as it is after mapping.")

    def covers(self, asset_type: str, namespace: str) -> bool:
        return self.type in (None, asset_type) and self.namespace in (None, namespace)


class NameRewrite(_ScopedRule):
    match: Pattern
    replace: str = Field(max_length=1_000, description=r"`\1` to `\9` stand for the pattern's groups.")

    @model_validator(mode="after")
    def _names_only_groups_that_exist(self) -> Self:
        groups = compile_pattern(self.match).groups
        for escape in re2.findall(r"\\(.?)", self.replace):
            if escape != "\\" and escape not in [str(number) for number in range(1, groups + 1)]:
                raise ValueError(rf"replace may use \\ and the pattern's {groups} groups, but not \{escape}")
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

    @field_validator("namespaces", mode="before")
    @classmethod
    def _may_be_a_plain_map(cls, value: Any) -> Any:
        return [{"from": old, "to": new} for old, new in value.items()] if isinstance(value, dict) else value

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
