"""Every `WAKELINE_*` setting."""

import re
from ipaddress import ip_network
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from wakeline_schemas.errors import WakelineError

Scope = Literal["browse", "read", "write", "admin"]


def _split_commas(value: object) -> object:
    if isinstance(value, str):
        return tuple(part.strip() for part in value.split(",") if part.strip())
    return value


def _blank_is_unset(value: object) -> object:
    return None if value == "" else value


def _hosts_and_ranges(items: tuple[str, ...]) -> tuple[str, ...]:
    for number, item in enumerate(items, 1):
        try:
            ip_network(item, strict=False)
        except ValueError:
            if not re.fullmatch(r"[\w.-]+", item):
                raise ValueError(f"item {number} is not a host name, an address or a CIDR range") from None
    return items


def _secrets_by_key_id(pairs: SecretStr | None) -> dict[str, str]:
    secrets: dict[str, str] = {}
    for pair in filter(None, map(str.strip, pairs.get_secret_value().split(",") if pairs else ())):
        key_id, _, secret = pair.partition(":")
        if not secret or not re.fullmatch(r"[^/\s]+", key_id):
            raise ValueError("must be comma-separated id:secret pairs, with no slash or space in an id")
        if secrets.setdefault(key_id, secret) != secret:
            raise ValueError("gives one id two secrets")
    return secrets


def _keys_in(text: SecretStr | None) -> list[str]:
    keys = [key.strip() for key in text.get_secret_value().split(",")] if text else []
    if any(len(key) < 32 or not key.isascii() for key in keys):
        raise ValueError("each key needs 32 or more ASCII characters, as from `openssl rand -hex 32`")
    return keys


CommaList = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split_commas)]
AllowList = Annotated[CommaList, AfterValidator(_hosts_and_ranges)]
OptionalText = Annotated[str | None, BeforeValidator(_blank_is_unset)]
OptionalSecret = Annotated[SecretStr | None, BeforeValidator(_blank_is_unset)]
_Pattern = Annotated[str, Field(min_length=1)]
# From a name to its namespace patterns, or to just one.
NamespaceMap = dict[
    str, Annotated[tuple[_Pattern, ...], BeforeValidator(lambda one: [one] if isinstance(one, str) else one)]
]
Port = Annotated[int, Field(ge=0, le=65535)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="WAKELINE_", frozen=True, hide_input_in_errors=True)

    mongo_url: OptionalSecret = None
    mongo_db: str = Field("wakeline", pattern=r'^[^/\\. "$]{1,63}$')

    kafka_bootstrap: str = ""
    kafka_topics: CommaList = Field(("openlineage.events",), min_length=1)
    kafka_topic_namespaces: NamespaceMap = Field(default_factory=dict)
    changes_topic: str = Field("wakeline.changes", pattern=r"^[A-Za-z0-9._-]{0,249}$")
    kafka_group: str = Field("wakeline", min_length=1)
    kafka_session_seconds: int = Field(10, ge=3, le=30)
    kafka_security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    kafka_sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM"] = (
        "PLAIN"
    )
    kafka_sasl_username: OptionalText = None
    kafka_sasl_password: OptionalSecret = None
    kafka_sasl_oauth_token_url: OptionalText = None
    kafka_sasl_oauth_client_id: OptionalText = None
    kafka_sasl_oauth_client_secret: OptionalSecret = None
    kafka_sasl_oauth_scope: OptionalText = None
    kafka_sasl_oauth_extensions: dict[str, str] = Field(default_factory=dict)
    kafka_sasl_aws_region: OptionalText = None
    kafka_ssl_ca_file: OptionalText = None
    kafka_ssl_cert_file: OptionalText = None
    kafka_ssl_key_file: OptionalText = None
    kafka_ssl_key_password: OptionalSecret = None

    host: str = "127.0.0.1"
    port: Port = 8080
    worker_port: Port = 9090
    request_timeout_seconds: float = Field(60, gt=0, le=86_400)
    # Above the minute for which load balancers usually keep an idle connection.
    idle_timeout_seconds: float = Field(75, ge=1, le=86_400)

    jwt_secret: OptionalSecret = None
    jwt_previous_secret: OptionalSecret = None
    jwks_url: OptionalText = None
    jwt_issuer: OptionalText = None
    jwt_audience: OptionalText = None
    jwt_scope_claim: str = "scope"
    jwt_scope_map: dict[str, Scope | list[Scope]] = Field(default_factory=dict)
    jwt_namespaces_claim: OptionalText = None
    jwt_namespaces_map: NamespaceMap = Field(default_factory=dict)

    webhook_allow: AllowList = ()
    encryption_key: OptionalSecret = None

    aws_keys: OptionalSecret = None
    aws_write_keys: OptionalSecret = None
    aws_key_namespaces: NamespaceMap = Field(default_factory=dict)
    datazone_domain: str = Field("dzd_wakeline", pattern=r"^dzd[-_][a-zA-Z0-9_-]{1,36}$")

    strict: bool = False
    announce_max_age_hours: float = Field(72, ge=0, le=1e9)
    retention_days: Annotated[
        Annotated[float, Field(gt=0, le=100_000)] | None, BeforeValidator(_blank_is_unset)
    ] = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    access_log: bool = False

    url: str = "http://127.0.0.1:8080"
    token: OptionalSecret = None

    @field_validator("aws_keys")
    @classmethod
    def _aws_keys_are_pairs(cls, pairs: SecretStr | None) -> SecretStr | None:
        _secrets_by_key_id(pairs)
        return pairs

    @field_validator("aws_write_keys")
    @classmethod
    def _write_keys_are_others(cls, pairs: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        if _secrets_by_key_id(pairs).keys() & _secrets_by_key_id(info.data.get("aws_keys")).keys():
            raise ValueError("has an id that WAKELINE_AWS_KEYS has too")
        return pairs

    def aws_secrets(self) -> dict[str, str]:
        return _secrets_by_key_id(self.aws_keys) | _secrets_by_key_id(self.aws_write_keys)

    def aws_scopes(self, key_id: str) -> frozenset[Scope]:
        return frozenset(("read", "write") if key_id in _secrets_by_key_id(self.aws_keys) else ("write",))

    @field_validator("jwt_namespaces_map")
    @classmethod
    def _map_has_a_claim(cls, mapping: NamespaceMap, info: ValidationInfo) -> NamespaceMap:
        if mapping and not info.data.get("jwt_namespaces_claim"):
            raise ValueError("it needs WAKELINE_JWT_NAMESPACES_CLAIM, to name the claim that it maps")
        return mapping

    @field_validator("encryption_key")
    @classmethod
    def _keys_are_long(cls, keys: SecretStr | None) -> SecretStr | None:
        _keys_in(keys)
        return keys

    def encryption_keys(self) -> list[str]:
        return _keys_in(self.encryption_key)

    @field_validator("changes_topic")
    @classmethod
    def _changes_are_not_ingested(cls, topic: str, info: ValidationInfo) -> str:
        # Each change would fail as an event, and that failure would be the next change, without end.
        if topic in info.data.get("kafka_topics", ()):
            raise ValueError("it must not be one of WAKELINE_KAFKA_TOPICS")
        return topic

    @property
    def all_topics(self) -> tuple[str, ...]:
        return (*self.kafka_topics, self.changes_topic) if self.changes_topic else self.kafka_topics

    def required_mongo_url(self) -> str:
        if self.mongo_url is None:
            raise WakelineError("WAKELINE_MONGO_URL is not set. Set it, or start a stack with `wakeline up`.")
        return self.mongo_url.get_secret_value()
