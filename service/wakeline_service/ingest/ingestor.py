"""Takes messages, from Kafka or anywhere else, to stored events."""

from collections.abc import Mapping

import msgspec
import structlog

from wakeline_lineage.names.rewriter import NameRewriter
from wakeline_lineage.parse.confining import confined
from wakeline_lineage.parse.parser import EventParser, internal_failure
from wakeline_schemas.confinement import Patterns, confinement_to
from wakeline_schemas.errors import WakelineError
from wakeline_schemas.ids import event_id
from wakeline_schemas.problems import Failure
from wakeline_service.ingest.writing import BatchWriter
from wakeline_service.retrying import DatabaseRetry
from wakeline_store.clock import now
from wakeline_store.events.rows import Arrival
from wakeline_store.graph.naming import Naming
from wakeline_store.mongo.connection import Document, is_too_large
from wakeline_store.mongo.meta import State
from wakeline_store.slicing import in_slices

log = structlog.get_logger()


class Message(msgspec.Struct, gc=False):
    """The bytes of one event, and where they came from."""

    raw: bytes
    origin: Document | None = None
    sender: str = "kafka"
    confined_to: Patterns | None = None  # unless the settings name its topic


class Ingestor:
    def __init__(
        self,
        writer: BatchWriter,
        naming: Naming,
        retry: DatabaseRetry,
        topics: Mapping[str, Patterns],
        *,
        strict: bool,
    ) -> None:
        self.writer = writer
        self.retry = retry
        self._naming = naming
        self._topics = {topic: confinement_to(patterns) for topic, patterns in topics.items()}
        self._strict = strict
        self._parser = EventParser(strict=strict)
        self._has_read_rules = False
        self._rules: bytes | None = None
        self._rewriter: NameRewriter | None = None

    async def process(self, messages: list[Message]) -> list[Arrival]:
        return await self.write(await self.parse(messages))

    async def parse(self, messages: list[Message]) -> list[Arrival]:
        if messages and not self._has_read_rules:  # or the first batches would be parsed twice
            await self.retry.until_stored(self._read_rules)
        moment = now()
        return [self._arrival(message, moment) async for message in in_slices(messages)]

    def confinement(self, origin: Document | None, otherwise: Patterns | None) -> Patterns | None:
        return self._topics.get(origin["topic"], otherwise) if origin and self._topics else otherwise

    def _arrival(self, message: Message, moment: int) -> Arrival:
        patterns = self.confinement(message.origin, message.confined_to)
        parsed = confined(self._parser.parse(message.raw, moment), patterns)
        return Arrival(parsed, message.origin, message.sender, confined_to=patterns)

    async def write(self, arrivals: list[Arrival]) -> list[Arrival]:
        """Return only when every event is durable, as each was stored."""
        if not arrivals:
            return []
        try:
            while not await self.retry.until_stored(lambda: self._write_once(arrivals)):
                pass
        except WakelineError:
            raise
        except Exception as error:
            return await self._isolate(arrivals, error)
        _log_failures(arrivals)
        return arrivals

    async def _write_once(self, arrivals: list[Arrival]) -> bool:
        return await self.writer.write(arrivals, await self.bring_up_to_date(arrivals))

    async def bring_up_to_date(self, arrivals: list[Arrival]) -> State:
        """The state to write under."""
        state = await self.writer.remover.state_for_writing()
        await self.follow_naming_rules(arrivals, state)
        return state

    async def follow_naming_rules(self, arrivals: list[Arrival], state: State) -> None:
        """What was derived under other rules is derived again."""
        if state.rules != self._rules:
            await self._read_rules()
        stale = [a for a in arrivals if a.parsed.derived and a.parsed.rename is not self._rewriter]
        for arrival, fresh in zip(
            stale, await self.parse([Message(a.parsed.raw) for a in stale]), strict=True
        ):
            arrival.parsed = fresh.parsed

    async def _read_rules(self) -> None:
        digest, rules = await self._naming.read()
        self._has_read_rules = True
        if digest != self._rules:
            self._rules, self._rewriter = digest, NameRewriter(rules) if digest else None
            self._parser = EventParser(strict=self._strict, rename=self._rewriter)

    async def _isolate(self, arrivals: list[Arrival], error: Exception) -> list[Arrival]:
        """Halve a batch that waiting cannot cure, until only the event that causes it fails."""
        if len(arrivals) > 1:
            middle = len(arrivals) // 2
            return await self.write(arrivals[:middle]) + await self.write(arrivals[middle:])
        parsed = arrivals[0].parsed
        if parsed.failure is not None:
            raise error  # not even its failure can be stored: stop, with the offset uncommitted
        if is_too_large(error):
            failure, trace = Failure("TOO_LARGE", "The event's lineage is too large to store."), None
        else:
            failure, trace = internal_failure(error)
        failed = msgspec.structs.replace(parsed, failure=failure, derived=None, warnings=(), trace=trace)
        return await self.write([msgspec.structs.replace(arrivals[0], parsed=failed)])


def _log_failures(arrivals: list[Arrival]) -> None:
    for arrival in arrivals:
        if (failure := arrival.parsed.failure) is not None:
            details = (arrival.origin or {}) | (
                {"trace": arrival.parsed.trace} if arrival.parsed.trace else {}
            )
            event = event_id(arrival.parsed.key)
            log.warning("event failed", event_id=event, code=failure.code, reason=failure.message, **details)
