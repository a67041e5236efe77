"""How every Kafka client of ours connects."""

import ssl
from typing import Any

from aiokafka.helpers import create_ssl_context

from wakeline_schemas.errors import WakelineError
from wakeline_schemas.settings import Settings


def connection_options(settings: Settings) -> dict[str, Any]:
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
        if settings.kafka_sasl_username is None or settings.kafka_sasl_password is None:
            raise WakelineError(
                f"{protocol} needs WAKELINE_KAFKA_SASL_USERNAME and WAKELINE_KAFKA_SASL_PASSWORD."
            )
        options["sasl_mechanism"] = settings.kafka_sasl_mechanism
        options["sasl_plain_username"] = settings.kafka_sasl_username
        options["sasl_plain_password"] = settings.kafka_sasl_password.get_secret_value()
    return options


def _ssl_context(settings: Settings) -> ssl.SSLContext:
    password = settings.kafka_ssl_key_password
    try:
        context: ssl.SSLContext = create_ssl_context(
            cafile=settings.kafka_ssl_ca_file,
            certfile=settings.kafka_ssl_cert_file,
            keyfile=settings.kafka_ssl_key_file,
            password=password.get_secret_value() if password else "",
        )
    except OSError as error:
        raise WakelineError(
            f"Cannot load the files that WAKELINE_KAFKA_SSL_* name: {error.strerror}."
        ) from None
    return context
