"""A Faust app that counts failed runs per pipeline, from wakeline's topic of change events.

python examples/failed_runs.py worker --web-port 6066
curl http://127.0.0.1:6066/failed-runs
"""

import os
from typing import Any

import faust

from wakeline_schemas.changes.models import ChangeEvent

BROKERS = os.environ["WAKELINE_KAFKA_BOOTSTRAP"].split(",")
TOPIC = os.environ.get("WAKELINE_CHANGES_TOPIC", "wakeline.changes")
# Faust needs a table to have as many partitions as its source. `wakeline up` gives a topic six.
PARTITIONS = int(os.environ.get("FAILED_RUNS_PARTITIONS", "6"))
REMEMBERED_RUNS = 100

app = faust.App(
    os.environ.get("FAILED_RUNS_GROUP", "failed-runs"),
    broker=[f"kafka://{broker.strip()}" for broker in BROKERS],
    topic_partitions=PARTITIONS,
    topic_disable_leader=True,
    web_bind="127.0.0.1",
    web_host="127.0.0.1",
)
changes = app.topic(TOPIC, key_serializer="raw", value_serializer="raw")
failed_runs = app.Table("failed-runs", default=lambda: {"count": 0, "offset": 0, "runs": []})


@app.agent(changes)
async def count_failures(stream: faust.StreamT[bytes]) -> None:
    async for message in stream.events():
        change = ChangeEvent.from_bytes(message.value)
        result = change.run_result()
        if result is None or result.execution_status != "Failed":
            continue
        pipeline = encodable(change.entity_fully_qualified_name)
        run, offset = encodable(result.execution_id), int(dict(message.headers)["offset"])
        row = failed_runs[pipeline]
        # A pipeline's changes come in order, so an offset that does not rise is a repeat.
        # A run that reports both FAIL and ABORT is announced twice.
        if offset > row["offset"]:
            failed_runs[pipeline] = {
                "count": row["count"] + (run not in row["runs"]),
                "offset": offset,
                "runs": [*row["runs"], run][-REMEMBERED_RUNS:],
            }


@app.page("/failed-runs")
async def show(view: faust.web.View, _request: faust.web.Request) -> Any:
    """The pipelines of this worker's partitions."""
    return view.json({pipeline: row["count"] for pipeline, row in failed_runs.items()})


def encodable(text: str) -> str:
    """Producers' text may hold lone surrogates, which Faust's JSON refuses."""
    return text.encode(errors="backslashreplace").decode()


if __name__ == "__main__":
    app.main()
