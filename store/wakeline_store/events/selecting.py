"""The filters that match no single value, and so only narrow what the others select."""

import re

from wakeline_schemas.event_selection import EventListQuery, EventSelection
from wakeline_store.events.reading import EventReader, Selection
from wakeline_store.graph.generation import Generation
from wakeline_store.mongo.connection import Document


def presence(field: str, has_one: bool | None) -> Document:
    if has_one is None:
        return {}
    return {field: {"$nin" if has_one else "$in": [None, ""]}}


async def select_events(reader: EventReader, wanted: EventSelection, generation: Generation) -> Selection:
    selection = await reader.select(wanted, generation)
    if match := presence("producer", wanted.has_producer) | presence("errorPath", wanted.has_error_path):
        selection = selection.narrowed(match)
    if wanted.has_error_path is False:  # or it would select every processed event
        selection = selection.narrowed({"status": "failed"})
    if isinstance(wanted, EventListQuery) and (end := wanted.run_id_end):
        # A UUID is stored in lower case. The pattern is tried on index keys, so only matches are loaded.
        pattern = rf"(?:{re.escape(end)}|{re.escape(end.lower())})\z"
        selection = selection.narrowed({"runId": {"$exists": True, "$regex": pattern}}).served_by("runId")
    return selection
