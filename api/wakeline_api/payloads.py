"""An event's payload as part of a JSON reply."""

from wakeline_schemas import jsontext
from wakeline_store.events.rows import StoredEvent


def payload_of(event: StoredEvent) -> object:
    """The stored bytes themselves, unless they would make the reply invalid JSON."""
    if event.form == "opaque":
        return None
    if event.form == "lenient":
        return jsontext.loads(event.raw)
    return jsontext.Verbatim(event.raw.removeprefix(jsontext.BOM))
