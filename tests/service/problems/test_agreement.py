"""What checks store, event by event, is what the routes of one asset work out when asked."""

import pytest

from tests.support.checking import Checking
from tests.support.shared import SHARED
from wakeline_schemas.ids import parse_public_id

FILES = [path.read_bytes().splitlines() for path in sorted((SHARED / "captured").glob("*.jsonl"))]
EVENTS_PER_CHECK = 25


@pytest.mark.skipif(not FILES, reason="the captured events are not beside this checkout")
def test_stored_states_and_problems_agree_with_health_and_causes(services):
    with Checking(services) as wakeline:
        events = [line for lines in FILES for line in lines]
        for start in range(0, len(events), EVENTS_PER_CHECK):
            wakeline.entries(*events[start : start + EVENTS_PER_CHECK])
            wakeline.check()
        states, causes = {}, set()
        for asset in wakeline.get("assets", limit=1000).json()["assets"]:
            path = f"assets/{asset['id']}"
            states[parse_public_id("asset", asset["id"])] = wakeline.get(f"{path}/health").json()["state"]
            if asset["type"] == "dataset":
                causes |= _own(wakeline.get(f"{path}/causes").json()["causes"])
        assert wakeline.stored_states(states) == states
        page = wakeline.problems(None, limit=1000)
        assert (_own(page["problems"]), page["total"], page["caveats"]) == (causes, len(causes), [])
        assert {kind for kind, *_ in causes} >= {"failedRun", "failedTest"}


def _own(causes):
    kinds = ("failedRun", "failedTest", "late")
    return {
        (c["kind"], c["asset"]["id"], c["message"]) for c in causes if c["kind"] in kinds and not c["depth"]
    }
