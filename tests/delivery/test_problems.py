"""Real workers find problems, tell a subscriber once, and the API counts them."""

from tests.support.checking import hourly, results, write
from tests.support.deployment import Deployment
from tests.support.subscribing import Watch, webhook
from tests.support.waiting import eventually
from wakeline_tools.stack.ports import LOOPBACK


def test_a_chat_room_hears_of_problems_upstream_of_a_table(services, tmp_path, subscriber):
    with Deployment(services, tmp_path, webhook_allow=LOOPBACK) as wakeline:
        wakeline.start()
        room = subscriber()
        upstream = {"name": "filterByUpstreamOf", "arguments": [{"name": "fqnList", "input": ["db.revenue"]}]}
        rules = {"filters": [upstream], "actions": [{"name": "GetTableProblems"}]}
        watch = Watch(
            wakeline, webhook(room.url, "Slack"), alertType="Observability", resources=["table"], input=rules
        )
        wakeline.produce([write("db", "revenue", inputs=["orders", "items"])])
        wakeline.drain()
        failures = [results("db", table, unique=False) for table in ("items", "unrelated")]
        wakeline.produce([*hourly("db", "orders", 9), *failures])
        eventually(lambda: len(room.requests) >= 2)
        watch.wait_until_done()
        assert sorted(each.json["text"] for each in room.requests) == ["Table fails a test", "Table is late"]
        lines = wakeline.request("GET", "/metrics").text.splitlines()
        for kind, count in {"failedRun": 0, "failedTest": 2, "late": 1}.items():
            assert f'wakeline_problems{{kind="{kind}"}} {count}.0' in lines
