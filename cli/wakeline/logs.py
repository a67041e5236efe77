"""One JSON object a line on standard error, for our own logs and those of libraries."""

import logging
import sys

import structlog
from aiohttp.http import HttpProcessingError
from structlog.typing import EventDict, Processor

from wakeline_schemas.masking import mask_text


def configure_logs(level: str) -> None:
    shared: list[Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
    ]
    rendering: list[Processor] = [
        structlog.processors.format_exc_info,
        _mask,
        structlog.processors.JSONRenderer(),
    ]
    structlog.configure(
        processors=[*shared, *rendering],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=[*shared, structlog.stdlib.add_logger_name],
            processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, *rendering],
        )
    )
    # Below this level the drivers log whole requests.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    # aiokafka repeats a lost connection ten times a second; our loops report it once a second.
    logging.getLogger("aiokafka").setLevel(logging.ERROR if level == "debug" else logging.CRITICAL)
    logging.getLogger("aiohttp.server").addFilter(_shorten_bad_request)
    logging.captureWarnings(True)


def _shorten_bad_request(record: logging.LogRecord) -> bool:
    """A request that HTTP cannot parse is the client's fault, and the error quotes it, token and all."""
    if record.exc_info and isinstance(error := record.exc_info[1], HttpProcessingError):
        record.msg, record.args = f"{record.getMessage()}: {type(error).__name__}", ()
        record.exc_info, record.levelno, record.levelname = None, logging.WARNING, "WARNING"
    return True


def _mask(_logger: object, _method: str, entry: EventDict) -> EventDict:
    return {key: mask_text(value) if isinstance(value, str) else value for key, value in entry.items()}
