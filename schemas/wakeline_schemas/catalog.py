"""Browsing datasets and jobs."""

from typing import Annotated, Literal, NotRequired

from pydantic import Field, PlainValidator
from typing_extensions import TypedDict

from wakeline_schemas.answers.common import Caveat
from wakeline_schemas.answers.health import HealthState
from wakeline_schemas.ids import Key, parse_public_id
from wakeline_schemas.queries import AssetQuery, Flag, Query, integer_from
from wakeline_schemas.records import AssetRecord, Owner, Page, Tag

ListedHealth = HealthState | Literal["unchecked"]

_MOST_IDS = 100


def _asset_keys(value: object) -> list[Key]:
    keys = [parse_public_id("asset", text) for text in str(value).split(",")]
    if None in keys or len(keys) > _MOST_IDS:
        raise ValueError(f"must be up to {_MOST_IDS} asset ids, with commas between them")
    return list(filter(None, keys))


class CatalogQuery(AssetQuery):
    ids: Annotated[list[Key], PlainValidator(_asset_keys, json_schema_input_type=str)] | None = Field(
        None, description="Asset ids, with commas between them."
    )
    health: HealthState | None = Field(None, description="The state at the last check. Implies `details`.")
    details: Flag = Field(False, description="Adds `health`, `owners` and `tags`, and the page's `caveats`.")


class CatalogAsset(AssetRecord):
    health: NotRequired[ListedHealth]
    owners: NotRequired[list[Owner]]
    tags: NotRequired[list[Tag]]  # its own, then those of its columns


class CatalogPage(Page):
    assets: list[CatalogAsset]
    caveats: NotRequired[list[Caveat]]


class LabelQuery(Query):
    starts_with: str = Field("", max_length=2_000, description="In this very letter case.")
    limit: Annotated[int, integer_from(1, 200)] = 50


class Labels(TypedDict):
    """In the order of their code points."""

    values: list[str]
    truncated: bool
