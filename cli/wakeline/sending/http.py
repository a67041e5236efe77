"""Sends messages to the OpenLineage HTTP routes."""

from collections.abc import Sequence

from wakeline.client import ApiClient, ApiError
from wakeline_schemas import jsontext


class HttpSender:
    destination = "the HTTP API"

    def __init__(self, client: ApiClient) -> None:
        self._client = client

    async def send(self, messages: Sequence[bytes]) -> dict[int, str]:
        """Returns, by position, why a message was refused. One that is stored as failed is not refused."""
        # Anything but a sound object could spoil the array for its neighbours.
        batched = [position for position, message in enumerate(messages) if _is_object(message)]
        stored = await self._post_batch(messages, batched) if len(batched) > 1 else set()
        refusals = {}
        for position, message in enumerate(messages):
            if position not in stored and (reason := await self._post_one(message)):
                refusals[position] = reason
        return refusals

    async def _post_batch(self, messages: Sequence[bytes], positions: list[int]) -> set[int]:
        body = b"[" + b",".join(messages[position] for position in positions) + b"]"
        try:
            reply = await self._client.post("/api/v1/lineage/batch", body, repeatable=True)
        except ApiError as error:
            if error.status == 413:
                return set()  # a proxy with a low limit may still take them one by one
            raise
        failures = (reply or {}).get("failed_events") or ()
        return set(positions) - {positions[each["index"]] for each in failures if each.get("retriable")}

    async def _post_one(self, message: bytes) -> str | None:
        try:
            await self._client.post("/api/v1/lineage", message, repeatable=True)
        except ApiError as error:
            if error.status not in (400, 413):
                raise
            if "id" not in error.body:
                return "it is too large for the API, or for a proxy." if error.status == 413 else str(error)
        return None


def _is_object(message: bytes) -> bool:
    try:
        if message.strip() != message:
            # An array drops the space around it, which is part of the id of a message too deep to parse.
            jsontext.parse(message)
    except ValueError:
        return False
    return message.lstrip().startswith(b"{") and jsontext.is_json(message)
