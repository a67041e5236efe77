"""One JSON object a line on standard error, for our own logs and those of libraries."""

import logging
import sys

import structlog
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
    logging.captureWarnings(True)


def _mask(_logger: object, _method: str, entry: EventDict) -> EventDict:
    return {key: mask_text(value) if isinstance(value, str) else value for key, value in entry.items()}
