"""How every Kafka client of ours connects, and stops."""

import asyncio
import ssl
from collections.abc import Awaitable
from contextlib import suppress
from typing import Any

from aiokafka.errors import KafkaError
from aiokafka.helpers import create_ssl_context

from wakeline_schemas.errors import WakelineError
from wakeline_schemas.settings import Settings
from wakeline_worker.kafka.internals import create_no_topics
from wakeline_worker.kafka.tokens import ClientCredentials, MskSigner

_TOKEN_PROVIDERS = {"OAUTHBEARER": ClientCredentials, "AWS_MSK_IAM": MskSigner}


def connection_options(settings: Settings) -> dict[str, Any]:
    create_no_topics()
    protocol = settings.kafka_security_protocol
    servers = [server.strip() for server in settings.kafka_bootstrap.split(",") if server.strip()]
    options: dict[str, Any] = {
        "bootstrap_servers": servers,
        "client_id": "wakeline",
        "security_protocol": protocol,
    }
    if protocol in ("SSL", "SASL_SSL"):
        options["ssl_context"] = _ssl_context(settings)
    if protocol in ("SASL_PLAINTEXT", "SASL_SSL"):
        options |= _sasl_options(settings)
    return options


async def stop_within(seconds: float, stopping: Awaitable[None]) -> None:
    """A client flushes or says goodbye as it stops, which has no end while the broker is away."""
    with suppress(TimeoutError, KafkaError):
        await asyncio.wait_for(stopping, seconds)


def _sasl_options(settings: Settings) -> dict[str, Any]:
    mechanism = settings.kafka_sasl_mechanism
    if provider := _TOKEN_PROVIDERS.get(mechanism):
        return {"sasl_mechanism": "OAUTHBEARER", "sasl_oauth_token_provider": provider(settings)}
    if settings.kafka_sasl_username is None or settings.kafka_sasl_password is None:
        raise WakelineError(
            f"SASL {mechanism} needs WAKELINE_KAFKA_SASL_USERNAME and WAKELINE_KAFKA_SASL_PASSWORD."
        )
    return {
        "sasl_mechanism": mechanism,
        "sasl_plain_username": settings.kafka_sasl_username,
        "sasl_plain_password": settings.kafka_sasl_password.get_secret_value(),
    }


def _ssl_context(settings: Settings) -> ssl.SSLContext:
    password = settings.kafka_ssl_key_password
    try:
        context: ssl.SSLContext = create_ssl_context(
            cafile=settings.kafka_ssl_ca_file,
            certfile=settings.kafka_ssl_cert_file,
            keyfile=settings.kafka_ssl_key_file,
            password=password.get_secret_value() if password else "",
        )
    except ssl.SSLError:
        raise WakelineError(
            "Cannot use the files that WAKELINE_KAFKA_SSL_* name. Check that they are PEM, that the key "
            "is the certificate's, and WAKELINE_KAFKA_SSL_KEY_PASSWORD."
        ) from None
    except OSError as error:
        raise WakelineError(
            f"Cannot load the files that WAKELINE_KAFKA_SSL_* name: {error.strerror}."
        ) from None
    return context
