"""What a caller may send to save a subscription. No message here quotes a value, which may be a secret."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, WithJsonSchema, model_validator
from pydantic.alias_generators import to_camel

from wakeline_schemas.ids import is_uuid
from wakeline_schemas.queries import ParameterError
from wakeline_schemas.subscriptions.filters import ACTIONS, FILTERS, RuleKind
from wakeline_schemas.subscriptions.model import DestinationType, Effect, HttpMethod, without_nulls

AlertType = Literal["Notification", "Observability"]
Resource = Literal["all", "table", "pipeline", "lineageEvent"]

RESOURCES: dict[str, tuple[Resource, ...]] = {
    "Notification": ("all", "table", "pipeline", "lineageEvent"),
    "Observability": ("table", "pipeline"),
}

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_HEADER_NAME = re.compile(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+")
_RESERVED_HEADERS = {
    "host",
    "content-length",
    "content-type",
    "transfer-encoding",
    "connection",
    "x-om-signature",
    "x-wakeline-offset",
}


def checked_uuid(text: str) -> str:
    if not is_uuid(text):
        raise ValueError("must be a UUID")
    return text.lower()


def _without_nulls(value: object) -> object:
    return without_nulls(value) if isinstance(value, dict) else value


def _sendable(text: str) -> str:
    if _SURROGATE.search(text):
        raise ValueError("must not hold a lone surrogate")
    return text


def _name(name: str) -> str:
    if "::" in name or _CONTROL.search(name):
        raise ValueError("must hold neither :: nor a control character")
    return name


def _endpoint(endpoint: str) -> str:
    if _CONTROL.search(endpoint) or " " in endpoint:
        raise ValueError("must hold neither a space nor a control character")
    try:
        url = urlsplit(endpoint)
        is_usable = url.scheme in ("http", "https") and url.port != 0 and (url.hostname or "").encode("idna")
    except ValueError:
        is_usable = False
    if not is_usable or "\\" in url.netloc:
        raise ValueError("must be an http or https URL with a valid host and port")
    if "@" in url.netloc:
        raise ValueError("must not hold a user or a password; use an Authorization header")
    return endpoint


def _headers(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name):
            raise ValueError("has a name that HTTP does not allow")
        if name.lower() in _RESERVED_HEADERS:
            raise ParameterError(name, "is set by wakeline")
        if _CONTROL.search(value.replace("\t", " ")):
            raise ParameterError(name, "must hold neither a line break nor a control character")
    return headers


def _unused(value: object) -> object:
    if value:
        raise ValueError("must be empty or false, since wakeline has no users or teams")
    return value


def _unique_ids(destinations: list["SubscriptionDestination"]) -> list["SubscriptionDestination"]:
    ids = [destination.id for destination in destinations]
    for index, each in enumerate(ids):
        if each and each in ids[:index]:
            raise ParameterError(f"{index}.id", "is the id of another destination")
    return destinations


Uuid = Annotated[str, AfterValidator(checked_uuid), WithJsonSchema({"type": "string", "format": "uuid"})]
_Sendable = Annotated[str, AfterValidator(_sendable)]
_Pairs = Annotated[dict[_Sendable, _Sendable], Field(max_length=100), BeforeValidator(_without_nulls)]
_Seconds = Annotated[int, Field(ge=1, le=60)]
_Ignored = Annotated[Any, Field(exclude=True, description="Accepted and dropped.")]
_Unused = Annotated[Any, AfterValidator(_unused), Field(exclude=True, description="Empty or false.")]


class Body(BaseModel, alias_generator=to_camel, extra="forbid", strict=True):
    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, value: object) -> object:
        return _without_nulls(value)

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(by_alias=True, exclude_none=True)


class WebhookAuth(Body):
    type: Literal["bearer", "none"]
    secret_key: _Sendable | None = None

    @model_validator(mode="after")
    def _only_bearer_has_a_key(self) -> Self:
        if self.type == "none":
            self.secret_key = None
        elif not self.secret_key:
            raise ParameterError("secretKey", "is required")
        return self


class WebhookConfig(Body):
    endpoint: Annotated[str, Field(max_length=8192), AfterValidator(_endpoint)]
    secret_key: Annotated[_Sendable | None, AfterValidator(lambda key: key or None)] = None
    auth_type: WebhookAuth | None = Field(None, description="Wins over `secretKey`.")
    http_method: HttpMethod = "POST"
    headers: Annotated[_Pairs, AfterValidator(_headers)] | None = None
    query_params: _Pairs | None = None
    receivers: _Unused = None
    send_to_admins: _Unused = None
    send_to_owners: _Unused = None
    send_to_followers: _Unused = None


class SubscriptionDestination(Body):
    id: Uuid | None = None
    category: Literal["External"]
    type: DestinationType
    enabled: bool = True
    timeout: _Seconds = 10
    read_timeout: _Seconds = 12
    config: WebhookConfig
    status_details: _Ignored = None


_Destinations = Annotated[
    list[SubscriptionDestination], Field(min_length=1, max_length=50), AfterValidator(_unique_ids)
]


class Argument(Body):
    name: str
    input: list[str] = []


class RuleInput(Body):
    name: str
    effect: Effect = "include"
    prefix_condition: Literal["AND"] | None = None
    arguments: list[Argument] = []

    def check(self, offered: Mapping[str, RuleKind], path: str) -> None:
        kind = offered.get(self.name)
        if kind is None:
            choice = ", ".join(offered) or "none for this alertType and resource"
            raise ParameterError(
                path, f"names {self.name[:100]!a}, which is not offered here (offered: {choice})"
            )
        if kind.argument is None:
            if self.arguments:
                raise ParameterError(path, f"must give {kind.name} no argument")
        elif [argument.name for argument in self.arguments] != [kind.argument]:
            raise ParameterError(path, f"must give {kind.name} exactly one argument, {kind.argument}")
        elif not (self.arguments[0].input and all(self.arguments[0].input)):
            raise ParameterError(
                path, f"must give {kind.name} a {kind.argument} of values that are not empty"
            )


class AlertFilteringInput(Body):
    filters: list[RuleInput] = []
    actions: list[RuleInput] = []


class Trigger(Body):
    trigger_type: Literal["RealTime"]
    schedule_info: str | None = None
    cron_expression: str | None = None


class EntityReference(Body, extra="allow"):
    __pydantic_extra__: dict[str, str | bool | int]

    id: Uuid
    type: str


class FiltersToPreview(Body):
    alert_type: AlertType
    resources: Annotated[list[Resource], Field(min_length=1, max_length=1)]
    input: AlertFilteringInput = AlertFilteringInput()

    @model_validator(mode="after")
    def _rules_fit_the_resource(self) -> Self:
        [resource], allowed = self.resources, RESOURCES[self.alert_type]
        if resource not in allowed:
            raise ParameterError("resources", f"must name {' or '.join(allowed)} for {self.alert_type}")
        for index, rule in enumerate(self.input.filters):
            rule.check(FILTERS, f"input.filters.{index}")
        for index, rule in enumerate(self.input.actions):
            rule.check(actions_for(self.alert_type, resource), f"input.actions.{index}")
        return self


class CreateEventSubscription(FiltersToPreview):
    name: Annotated[str, Field(min_length=1, max_length=256), AfterValidator(_name)]
    display_name: str | None = None
    description: str | None = None
    owners: list[EntityReference] | None = None
    provider: Literal["user", "system", "automation"] = "user"
    destinations: _Destinations
    trigger: Trigger = Trigger.model_validate({"triggerType": "RealTime"})
    enabled: bool = True
    retries: Annotated[int, Field(ge=0, le=20)] = 3
    batch_size: Annotated[int, Field(ge=1, le=1000)] = 10
    poll_interval: Annotated[int, Field(ge=1, le=3600)] = 10
    class_name: _Ignored = None
    domains: _Ignored = None
    config: _Ignored = None
    notification_template: _Ignored = None


class DestinationsToTest(Body):
    destinations: _Destinations
    subscription_id: Uuid | None = Field(None, description="Whose stored secrets the asterisks stand for.")
    alert_name: _Ignored = None


def actions_for(alert_type: str, resource: str) -> dict[str, RuleKind]:
    offered = ACTIONS if alert_type == "Observability" else {}
    return {name: kind for name, kind in offered.items() if kind.action_for == resource}
