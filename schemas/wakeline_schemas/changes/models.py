"""A change event as consumers read it, from a webhook, the API or the Kafka topic."""

from typing import Any

from pydantic import BaseModel, ConfigDict
from pydantic.alias_generators import to_camel

from wakeline_schemas import jsontext
from wakeline_schemas.changes.naming import PROBLEM_FIELDS, ChangeType, EntityType


class _Model(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, frozen=True)


class FieldChange(_Model):
    name: str
    old_value: Any = None
    new_value: Any = None


class ChangeDescription(_Model):
    previous_version: float
    fields_added: list[FieldChange]
    fields_updated: list[FieldChange]
    fields_deleted: list[FieldChange]


class PipelineStatus(_Model):
    timestamp: int
    execution_status: str
    execution_id: str


class ChangeEvent(_Model):
    id: str
    event_type: ChangeType
    entity_type: EntityType
    entity_id: str
    entity_fully_qualified_name: str
    timestamp: int
    previous_version: float
    current_version: float
    user_name: str
    entity: str
    change_description: ChangeDescription | None = None

    @classmethod
    def from_bytes(cls, raw: bytes) -> "ChangeEvent":
        """Unlike `model_validate_json`, this reads names with lone surrogates."""
        return cls.model_validate(jsontext.loads(raw))

    def entity_fields(self) -> dict[str, Any]:
        return dict(jsontext.loads(self.entity))

    def changed_fields(self) -> list[FieldChange]:
        changes = self.change_description
        return [*changes.fields_added, *changes.fields_updated, *changes.fields_deleted] if changes else []

    def problems(self) -> list[FieldChange]:
        """Those that this event announces: with a `new_value` if one began, an `old_value` if it ended."""
        return [field for field in self.changed_fields() if field.name in PROBLEM_FIELDS]

    def run_result(self) -> PipelineStatus | None:
        """The run whose ending this event announces, if it does."""
        results = (field.new_value for field in self.changed_fields() if field.name == "pipelineStatus")
        return next(map(PipelineStatus.model_validate, results), None)
