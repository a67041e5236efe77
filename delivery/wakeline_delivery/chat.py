"""Change events as chat messages. Producers' text goes only where the chat service reads no markup."""

import html
import re
from collections.abc import Callable, Iterator
from itertools import islice

from wakeline_schemas import jsontext
from wakeline_schemas.changes.models import ChangeEvent, FieldChange
from wakeline_schemas.subscriptions.model import Json

_DETAIL_LINES = 10
_LINE_CHARS = 500
_LISTS = {"columns", "owners", "tags", "upstream", "downstream"}
_VERBS = {
    "entityCreated": "created",
    "entityUpdated": "updated",
    "entityDeleted": "deleted",
    "entityRestored": "restored",
}
_PROBLEMS = {"failedTest": "fails a test", "late": "is late"}
# Control characters, line separators, direction overrides, and surrogates, which are not valid UTF-8.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def describe(change_body: bytes) -> list[str]:
    """The title, which holds only our own words, and then the other lines."""
    event = ChangeEvent.from_bytes(change_body)
    title = f"{event.entity_type.capitalize()} {_VERBS[event.event_type]}"
    if event.entity_type == "lineageEvent":
        title = "Lineage event rejected"
    if problems := event.problems():
        return [_problem_title(problems), event.entity_fully_qualified_name, *_problem_lines(problems)]
    return [title, event.entity_fully_qualified_name, *islice(_details(event), _DETAIL_LINES)]


def chat_message(destination_type: str, lines: list[str]) -> bytes:
    cleaned = [_UNPRINTABLE.sub("", line)[:_LINE_CHARS] for line in lines]
    return jsontext.dumps(_LAYOUTS[destination_type](cleaned))


def _problem_title(problems: list[FieldChange]) -> str:
    if problems[0].old_value:
        return "Table recovered"
    return "Table " + " and ".join(sorted({_PROBLEMS[field.name] for field in problems}))


def _problem_lines(problems: list[FieldChange]) -> list[str]:
    values = [field.new_value or field.old_value for field in problems]
    lines = [value["message"] for value in values[:_DETAIL_LINES]]
    if len(values) > _DETAIL_LINES:
        lines.append(f"And {len(values) - _DETAIL_LINES} more.")
    if owners := values[0].get("owners"):
        lines.append(f"Owners: {', '.join(owners)}")
    return lines


def _details(event: ChangeEvent) -> Iterator[str]:
    if event.entity_type == "lineageEvent":
        entity = event.entity_fields()
        yield f"{entity['errorCode']}: {entity['reason']}"
    if result := event.run_result():
        yield f"Run {result.execution_id}: {result.execution_status}"
    if changes := event.change_description:
        groups = {
            "Removed": changes.fields_deleted,
            "Added": changes.fields_added,
            "Changed": changes.fields_updated,
        }
        for verb, fields in groups.items():
            for field in fields:
                if field.name not in ("pipelineStatus", "deleted"):
                    value = field.old_value if verb == "Removed" else field.new_value
                    text = _items(value) if field.name.rpartition(".")[2] in _LISTS else value
                    yield f"{verb} {field.name}: {text}" if text else f"{verb} {field.name}"


def _items(array: str | None) -> str:
    labels = []
    for item in jsontext.loads(array) if array else ():
        name = item.get("fullyQualifiedName") or item.get("tagFQN") or item.get("name") or ""
        labels.append(f"{name} ({kind})" if (kind := item.get("dataTypeDisplay")) else name)
    return ", ".join(labels)


def _slack(lines: list[str]) -> Json:
    texts = [{"type": "plain_text", "text": html.escape(line, quote=False), "emoji": False} for line in lines]
    return {"text": lines[0], "blocks": [{"type": "section", "text": text} for text in texts]}


def _teams(lines: list[str]) -> Json:
    body = [{"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": line}]} for line in lines]
    card = {"type": "AdaptiveCard", "version": "1.4", "body": body}
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return {"type": "message", "attachments": [attachment]}


def _google_chat(lines: list[str]) -> Json:
    widgets = [{"textParagraph": {"text": html.escape(line)}} for line in lines]
    return {"text": lines[0], "cardsV2": [{"cardId": "change", "card": {"sections": [{"widgets": widgets}]}}]}


_LAYOUTS: dict[str, Callable[[list[str]], Json]] = {"Slack": _slack, "MsTeams": _teams, "GChat": _google_chat}
