"""Tells a broker that refuses us from one that is away, which aiokafka does not."""

import asyncio
import ssl
from typing import Any

from aiokafka import errors
from aiokafka.errors import KafkaConnectionError, KafkaError

from wakeline_schemas.errors import WakelineError
from wakeline_schemas.settings import Settings
from wakeline_worker.kafka.connection import connection_options
from wakeline_worker.kafka.internals import MetadataRequest, collect_hosts, create_conn
from wakeline_worker.kafka.tokens import TokenRefusedError, TokenUnavailableError

_ANSWER_MS = 15_000
_SECOND_TRY_SECONDS = 0.5
_TLS_ALERT = 0x1503  # a TLS record's first bytes, which a plain client takes for a length
_CHECK_PROTOCOL = "Check WAKELINE_KAFKA_SECURITY_PROTOCOL and the port."


async def check_access(settings: Settings) -> None:
    """Returns if a broker lets us in. Raises a KafkaError if waiting may help, else a WakelineError."""
    options = connection_options(settings)
    try:
        hosts = collect_hosts(options.pop("bootstrap_servers"))
    except ValueError:
        raise WakelineError("WAKELINE_KAFKA_BOOTSTRAP must be host:port, or several with commas.") from None
    probes = [asyncio.create_task(_lasting_refusal(host, port, options)) for host, port, _ in hosts]
    refusal, absence = None, KafkaConnectionError("WAKELINE_KAFKA_BOOTSTRAP names no broker.")
    try:
        for probe in asyncio.as_completed(probes):
            try:
                if (refusal := await probe) is None:
                    return
            except KafkaError as error:
                absence = error
    finally:
        for task in probes:
            task.cancel()
        await asyncio.gather(*probes, return_exceptions=True)
    raise WakelineError(refusal) if refusal else absence


async def _lasting_refusal(host: str, port: int, options: dict[str, Any]) -> str | None:
    """A broker that is stopping also hangs up on us, but only once."""
    if await _refusal(host, port, options) is None:
        return None
    await asyncio.sleep(_SECOND_TRY_SECONDS)
    return await _refusal(host, port, options)


async def _refusal(host: str, port: int, options: dict[str, Any]) -> str | None:
    broker = f"Kafka at {host}:{port}"
    try:
        connection = await create_conn(host, port, request_timeout_ms=_ANSWER_MS, **options)
    except TokenRefusedError as error:
        return str(error.args[0])
    except TokenUnavailableError:
        raise
    except (KafkaError, OSError) as error:
        if why := _why_no_connection(error.__cause__ or error, options):
            return f"{broker} {why}"
        hung_up = isinstance(error, ConnectionResetError | ssl.SSLError)
        if hung_up and "ssl_context" in options and await _answers_without_tls(host, port):
            return f"{broker} does not use TLS. {_CHECK_PROTOCOL}"
        raise KafkaConnectionError(f"{broker} does not answer ({type(error).__name__}).") from None
    try:
        # aiokafka takes "invalid token" for a welcome. The broker then answers one request, and hangs up.
        for _ in range(2):
            await connection.send(MetadataRequest([]))
    except TimeoutError:
        raise KafkaConnectionError(f"{broker} does not answer in time.") from None
    except KafkaError:
        if "sasl_mechanism" in options:
            return f"{broker} {_refused_credentials(options)}"
        return f"{broker} hangs up on a client that does not sign in. {_CHECK_PROTOCOL}"
    finally:
        connection.close()
    return None


def _why_no_connection(error: BaseException, options: dict[str, Any]) -> str | None:
    match error:
        case ssl.SSLCertVerificationError():
            return (
                f"has a certificate that is not trusted ({error.verify_message}). "
                "Check WAKELINE_KAFKA_SSL_CA_FILE and the host name."
            )
        case ssl.SSLError() if "ALERT" in (error.reason or "") and "INTERNAL" not in error.reason:
            return (
                f"refused the TLS connection ({error.reason}). "
                "Check the client certificate in WAKELINE_KAFKA_SSL_CERT_FILE."
            )
        case asyncio.IncompleteReadError() if (error.expected or 0) >> 16 == _TLS_ALERT:
            return f"expects TLS. {_CHECK_PROTOCOL}"
        case errors.SaslAuthenticationFailed():
            return _refused_credentials(options)
        case errors.UnsupportedSaslMechanismError():
            return f"does not offer {options['sasl_mechanism']}. Check WAKELINE_KAFKA_SASL_MECHANISM."
        case errors.IllegalSaslStateError():
            return f"does not use SASL. {_CHECK_PROTOCOL}"
    return None


def _refused_credentials(options: dict[str, Any]) -> str:
    if "sasl_oauth_token_provider" in options:
        return "refused the token. Check that the broker accepts its issuer, audience and subject."
    return "refused the user or password. Check WAKELINE_KAFKA_SASL_USERNAME and _PASSWORD."


async def _answers_without_tls(host: str, port: int) -> bool:
    """This only asks for the broker's versions: no credentials go out in the clear."""
    try:
        connection = await create_conn(host, port, request_timeout_ms=_ANSWER_MS)
    except (KafkaError, OSError):
        return False
    connection.close()
    return True
