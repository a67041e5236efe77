import json

from wakeline_delivery.chat import chat_message, describe
from wakeline_lineage.changes.announcing import Cause, Change, Rejection, change_of_rejection
from wakeline_lineage.changes.snapshot import Difference


def lines_of(difference):
    entity = {"id": "id", "fullyQualifiedName": "shop.orders"}
    change = Change(b"", Cause(b"", None), "entityUpdated", "pipeline", 1, 2, entity, difference)
    return describe(change.render("id", 0))


def test_a_message_names_the_run_and_what_was_removed_added_and_changed():
    status = {"timestamp": 1, "executionStatus": "Failed", "executionId": "r1"}
    added = [{"name": "tags", "newValue": [{"tagFQN": "pii"}, {"tagFQN": "gold"}]}]
    updated = [{"name": "pipelineStatus", "newValue": status}, {"name": "description", "newValue": "Nightly"}]
    deleted = [{"name": "columns", "oldValue": [{"name": "city", "dataTypeDisplay": "text"}]}]
    assert lines_of(Difference(added, updated, deleted)) == [
        "Pipeline updated",
        "shop.orders",
        "Run r1: Failed",
        "Removed columns: city (text)",
        "Added tags: pii, gold",
        "Changed description: Nightly",
    ]


def test_a_message_has_at_most_ten_lines_of_changes():
    updated = [{"name": f"columns.c{number}.description", "newValue": "x"} for number in range(30)]
    assert len(lines_of(Difference([], updated, []))) == 12


def test_a_rejection_gives_its_reason():
    title, _, reason = describe(
        change_of_rejection(Rejection(bytes(16), "code", "Why.", None)).render("id", 0)
    )
    assert (title, reason) == ("Lineage event rejected", "code: Why.")


def test_a_line_loses_control_characters_and_is_cut_before_it_is_escaped():
    message = json.loads(chat_message("Slack", ["Title", "a\0\n\x1b\ud800\u202e" + "&" * 600]))
    assert message["blocks"][1]["text"]["text"] == "a" + "&amp;" * 499
