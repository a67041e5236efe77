"""Spark sends COMPLETE after FAIL, and nobody is told of that success."""

import json

import pytest

from tests.service.changes.test_log import hours_ago, run
from tests.support.events import facet, new_run_id


@pytest.mark.parametrize("delivery", [[[0], [1]], [[0, 1]], [[1, 0]]])
def test_only_the_failure_is_announced(recorder, ns, delivery):
    same = {"run_id": new_run_id(), "job_facets": {"jobType": facet(integration="SPARK")}}
    recorder.changes_from(run(ns, "START", time=hours_ago(3), **same))
    ends = [run(ns, "FAIL", time=hours_ago(2), **same), run(ns, "COMPLETE", time=hours_ago(1), **same)]
    changes = [change for batch in delivery for change in recorder.changes_from(*(ends[at] for at in batch))]
    assert [json.loads(each["entity"])["pipelineStatus"]["executionStatus"] for each in changes] == ["Failed"]
