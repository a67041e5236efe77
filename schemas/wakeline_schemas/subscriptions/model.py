"""A subscription as filters and delivery see it. Its secrets are in clear, and kept out of `repr`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self

DestinationType = Literal["Webhook", "Slack", "MsTeams", "GChat"]
Effect = Literal["include", "exclude"]
HttpMethod = Literal["POST", "PUT"]

# The JSON of an EventSubscription, or of a part of one.
Json = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Destination:
    id: str
    type: DestinationType = "Webhook"
    enabled: bool = True
    timeout: int = 10
    read_timeout: int = 12
    endpoint: str = field(repr=False)
    secret: str | None = field(default=None, repr=False)
    http_method: HttpMethod = "POST"
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    query_params: Mapping[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def from_json(cls, destination: Json) -> Self:
        config = destination["config"]
        return cls(
            id=destination["id"],
            type=destination["type"],
            enabled=destination["enabled"],
            timeout=destination["timeout"],
            read_timeout=destination["readTimeout"],
            endpoint=config["endpoint"],
            secret=config.get("authType", config).get("secretKey") or None,
            http_method=config["httpMethod"],
            headers=config.get("headers", {}),
            query_params=config.get("queryParams", {}),
        )


@dataclass(frozen=True)
class Rule:
    """A filter or an action, with the values of its one argument."""

    name: str
    effect: Effect = "include"
    values: tuple[str, ...] = ()

    @classmethod
    def from_json(cls, entry: Json) -> Self:
        values = (value for argument in entry["arguments"] for value in argument["input"])
        return cls(entry["name"], entry["effect"], tuple(values))


@dataclass(frozen=True, kw_only=True)
class Subscription:
    id: str
    name: str
    enabled: bool = True
    retries: int = 3
    batch_size: int = 10
    poll_interval: int = 10
    resource: str = "all"
    rules: tuple[Rule, ...] = ()
    destinations: tuple[Destination, ...] = ()
    revision: int = 1  # the version in tenths

    @classmethod
    def from_json(cls, document: Json) -> Self:
        return cls(
            id=document["id"],
            name=document["name"],
            enabled=document["enabled"],
            retries=document["retries"],
            batch_size=document["batchSize"],
            poll_interval=document["pollInterval"],
            resource=document["filteringRules"]["resources"][0],
            rules=tuple(map(Rule.from_json, document["input"]["filters"] + document["input"]["actions"])),
            destinations=tuple(map(Destination.from_json, document["destinations"])),
            revision=revision_of(document),
        )


def without_nulls(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def revision_of(document: Json) -> int:
    return round(float(document["version"]) * 10)
