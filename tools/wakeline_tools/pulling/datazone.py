"""Reads Amazon DataZone's lineage events through boto3, with its usual credentials."""

import asyncio
from collections.abc import AsyncIterator, Callable, Container
from contextlib import asynccontextmanager, closing
from functools import partial
from typing import Any, TypeVar

from wakeline_schemas.errors import WakelineError
from wakeline_schemas.times import format_time
from wakeline_tools.pulling.retrying import PASSING_STATUSES, SourceUnavailableError, with_retries
from wakeline_tools.pulling.source import Page, Span, checked_url
from wakeline_tools.terminal import print_note

try:
    import boto3
    from botocore import exceptions
    from botocore.config import Config
except ImportError:
    raise WakelineError(
        "Pulling from DataZone needs boto3. Run `pip install '.[datazone]'` in wakeline's folder."
    ) from None

T = TypeVar("T")

_PARALLEL_REQUESTS = 5
# boto3's own retries pay no heed to Retry-After.
_CONFIG = Config(retries={"total_max_attempts": 1}, connect_timeout=10, read_timeout=60)


class _RefusedError(WakelineError):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class DataZone:
    """A cursor is DataZone's own `nextToken`."""

    def __init__(self, client: Any, domain: str, page_size: int, retries: int) -> None:
        self._client = client
        self._domain = domain
        self._page_size = page_size
        self._retries = retries
        self._url: str = client.meta.endpoint_url
        self._slots = asyncio.Semaphore(_PARALLEL_REQUESTS)
        self.identity: dict[str, str | None] = {"url": self._url, "domain": domain}

    async def count(self, span: Span) -> None:
        """DataZone gives no total."""

    async def pages(self, span: Span, cursor: str | None, known: Container[str]) -> AsyncIterator[Page]:
        try:
            listing = await self._list(span, cursor)
        except _RefusedError as error:
            if not cursor or error.status != 400:
                raise
            print_note("DataZone no longer takes the checkpoint's page token. Reading the range again.")
            listing = await self._list(span, None)
        while True:
            ids = [item["id"] for item in listing.get("items", ()) if item["id"] not in known]
            cursor = listing.get("nextToken")
            yield Page(await self._events(ids), cursor)
            if not cursor:
                return
            listing = await self._list(span, cursor)

    async def _list(self, span: Span, token: str | None) -> Any:
        listing: dict[str, Any] = await self._call(
            lambda: self._client.list_lineage_events(
                domainIdentifier=self._domain,
                timestampAfter=format_time(span.start),
                timestampBefore=format_time(span.end),
                sortOrder="ASCENDING",
                maxResults=self._page_size,
                **({"nextToken": token} if token else {}),
            )
        )
        # boto3 reads any 200, such as a login page, as an empty list.
        content_type = listing["ResponseMetadata"]["HTTPHeaders"].get("content-type", "")
        if "items" not in listing and "json" not in content_type:
            raise WakelineError(f"{self._url} did not answer with a page of events. Check --url.")
        return listing

    async def _events(self, ids: list[str]) -> dict[str, bytes]:
        fetches = [asyncio.create_task(self._event(each)) for each in ids]
        try:
            bodies = await asyncio.gather(*fetches)
        finally:
            for fetch in fetches:
                fetch.cancel()
        return {each: body for each, body in zip(ids, bodies, strict=True) if body is not None}

    async def _event(self, identifier: str) -> bytes | None:
        def download() -> bytes:
            reply = self._client.get_lineage_event(domainIdentifier=self._domain, identifier=identifier)
            return bytes(reply["event"].read())

        try:
            async with self._slots:
                return await self._call(download)
        except _RefusedError as error:
            if error.status != 404:
                raise
        print_note(f"Event {identifier} was listed, but DataZone no longer has it.")
        return None

    async def _call(self, request: Callable[[], T]) -> T:
        return await with_retries(partial(asyncio.to_thread, self._attempt, request), self._retries)

    def _attempt(self, request: Callable[[], T]) -> T:
        try:
            return request()
        except exceptions.ClientError as error:
            raise self._refusal(error.response) from None
        except exceptions.SSLError as error:
            raise WakelineError(f"TLS with {self._url} failed ({error.kwargs['error']}).") from None
        except (
            exceptions.ConnectionError,
            exceptions.HTTPClientError,
            exceptions.IncompleteReadError,
        ) as error:
            raise SourceUnavailableError(f"No answer from {self._url} ({type(error).__name__}).") from None
        except exceptions.NoCredentialsError:
            raise WakelineError(
                "No AWS credentials. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or use --profile."
            ) from None
        except exceptions.BotoCoreError as error:
            raise WakelineError(f"boto3 cannot call DataZone: {error}") from None

    def _refusal(self, response: Any) -> WakelineError:
        status, fault = response["ResponseMetadata"]["HTTPStatusCode"], response["Error"]
        answered = f"{self._url} answered {status} ({fault.get('Code') or 'no error type'})."
        if status in PASSING_STATUSES or fault.get("Code") == "ThrottlingException":
            headers = response["ResponseMetadata"]["HTTPHeaders"]
            return SourceUnavailableError(answered, headers.get("retry-after"))
        if status in (401, 403):
            # Not its message: for a wrong signature AWS repeats the request, session token and all.
            advice = "Check the AWS credentials, their permissions, --region and this machine's clock."
        else:
            advice = f"Check --domain and --url. It said: {str(fault.get('Message'))[:300]}"
        return _RefusedError(f"{answered} {advice}", status)


@asynccontextmanager
async def open_datazone(
    domain: str, url: str | None, region: str | None, profile: str | None, page_size: int, retries: int
) -> AsyncIterator[DataZone]:
    try:
        session = boto3.Session(region_name=region, profile_name=profile)
        if not session.region_name:
            raise WakelineError("No AWS region. Give --region, or set AWS_DEFAULT_REGION.")
        endpoint = None if url is None else str(checked_url(url))
        client = session.client("datazone", endpoint_url=endpoint, config=_CONFIG)
    except (exceptions.BotoCoreError, ValueError) as error:
        raise WakelineError(f"boto3 cannot be set up: {error}") from None
    with closing(client):
        yield DataZone(client, domain, page_size, retries)
