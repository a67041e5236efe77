"""Hiding a destination's secrets in replies, and restoring them when a mask comes back."""

from collections.abc import Callable
from urllib.parse import urlsplit

from wakeline_schemas.queries import ParameterError
from wakeline_schemas.subscriptions.model import Json

MASK = "*********"

_Place = tuple[str, ...]


def masked(subscription: Json) -> Json:
    return subscription | {"destinations": list(map(_masked_destination, subscription["destinations"]))}


def unmasked(given: Json, stored: Json | None, path: str) -> Json:
    """A stored secret is only ever sent where it was meant to go: to the same type and endpoint."""

    def refusal(place: _Place) -> ParameterError:
        return ParameterError(
            ".".join((path, "config", *place)),
            "is masked, but no secret is stored there for this destination, type and endpoint;"
            " give every secret again",
        )

    endpoint = given["config"]["endpoint"]
    known: Json = stored["config"] if stored and _is_same_target(given, stored) else {}
    if MASK in endpoint and not known:
        raise refusal(("endpoint",))

    def restore(place: _Place, value: str) -> str:
        if value != MASK:
            return value
        holder = known.get(place[0], {}) if len(place) > 1 else known
        if place[-1] not in holder:
            raise refusal(place)
        return str(holder[place[-1]])

    config = _with_secrets(given["config"], restore)
    return given | {"config": config | {"endpoint": known.get("endpoint", endpoint)}}


def _is_same_target(given: Json, stored: Json) -> bool:
    spellings = (stored["config"]["endpoint"], _masked_endpoint(stored))
    return given["type"] == stored["type"] and given["config"]["endpoint"] in spellings


def _masked_destination(destination: Json) -> Json:
    config = _with_secrets(destination["config"], lambda _place, _value: MASK)
    return destination | {"config": config | {"endpoint": _masked_endpoint(destination)}}


def _masked_endpoint(destination: Json) -> str:
    endpoint: str = destination["config"]["endpoint"]
    url = urlsplit(endpoint)
    is_chat = destination["type"] != "Webhook"
    path = f"/{MASK}" if is_chat and url.path.strip("/") else url.path
    if path == url.path and not url.query and not url.fragment:
        return endpoint
    # A fragment may be the rest of a secret whose # was not encoded.
    return url._replace(path=path, query=url.query and MASK, fragment=url.fragment and MASK).geturl()


def _with_secrets(config: Json, replace: Callable[[_Place, str], str]) -> Json:
    changed = dict(config)
    if "secretKey" in config:
        changed["secretKey"] = replace(("secretKey",), config["secretKey"])
    if "secretKey" in (auth := config.get("authType", {})):
        changed["authType"] = auth | {"secretKey": replace(("authType", "secretKey"), auth["secretKey"])}
    for group in ("headers", "queryParams"):
        if group in config:
            changed[group] = {name: replace((group, name), value) for name, value in config[group].items()}
    return changed
